//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"testing"
)

const siblingSpec = `Name: %[1]s
Version: 1
Release: 1
Summary: Is built from a folder that it shares
License: MIT
BuildArch: noarch
Source0: %%{name}-%%{version}.tar.gz
%%description
%%prep
%%setup -q
%%install
install -D data %%{buildroot}/opt/%[1]s
%%files
/opt/%[1]s
`

// The released version counted every spec of a folder among the inputs of each.
func TestSiblingsThatTheReleasedVersionPublishedNeedNoBump(t *testing.T) {
	registry, _ := startRegistry(t)
	w := newWorkspace(t, "")
	write(t, w.path(".gitignore"), "dist\n")
	write(t, w.path("data"), "one\n")
	for _, name := range []string{"a", "b"} {
		write(t, w.path("SPECS/"+name+".spec"), fmt.Sprintf(siblingSpec, name))
	}
	// The search for the earlier text of a spec needs git.
	w.env = append(w.env, "PATH="+inShared("bin")+":"+os.Getenv("PATH"))
	run(t, "git", "-C", w.dir, "init", "-q")
	run(t, "git", "-C", w.dir, "add", ".")
	run(t, "git", "-C", w.dir, "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-qm", "first")
	keys := t.TempDir()
	build := []string{"build", "--registry", registry + "/dev", "--key", keys + "/cosign.key"}
	released(w, "keygen", "--out", keys)
	released(w, build...)

	w.ok(build...)
	w.ok("bump", "a")
	contains(t, w.ok(build...), "a-1-2.noarch.rpm", "b-1-1.noarch.rpm")

	write(t, w.path("data"), "two\n")
	contains(t, w.fails(build...), "caasrel bump b")
}
