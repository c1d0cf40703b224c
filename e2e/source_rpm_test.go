//go:build e2e

package e2e

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// rebuild has an rpmbuild with no macro of ours build a source RPM, and returns the folder of the packages.
func rebuild(t *testing.T, sourceRPM string, options ...string) string {
	t.Helper()
	top := t.TempDir()
	cmd := judge(t, "rpmbuild", append(options, "--rebuild", "--nodeps", "-D", "_topdir "+top, "-D", "_tmppath "+top,
		"-D", "_rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm", sourceRPM)...)
	cmd.Env = append(cmd.Env, "HOME="+top)
	succeed(t, cmd)
	return filepath.Join(top, "RPMS")
}

func samePackages(t *testing.T, ours, theirs string) {
	t.Helper()
	files := packagesIn(t, theirs)
	equal(t, "packages", strings.Join(packagesIn(t, ours), " "), strings.Join(files, " "))
	for _, file := range files {
		for _, query := range parityQueries {
			equal(t, file+" "+query, answer(t, query, filepath.Join(theirs, file)), answer(t, query, filepath.Join(ours, file)))
		}
	}
}

func TestSourceRPMRebuilds(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"node-agent", "greeter", "hooks", "payload", "reader", "modules"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name == "greeter" {
				tool(t, "gcc")
			}
			if name == "modules" {
				tool(t, "pkg-config")
			}
			w := packagingWorkspace(t, name)
			w.ok(append([]string{"build", "--srpm"}, readerOptions(name, "--macros=site.macros")...)...)
			file := w.path("dist/srpms/" + packagesIn(t, w.path("dist/srpms"))[0])
			samePackages(t, w.path("dist/rpms"), rebuild(t, file))
		})
	}
}

func TestSourceRPMHasTheOwnersThatRpmbuildGives(t *testing.T) {
	t.Parallel()
	const setting = "_srcdefattr (0640,builder,-)"
	w := packagingWorkspace(t, "node-agent")
	w.ok("build", "--srpm", "-D", setting)
	name := packagesIn(t, w.path("dist/srpms"))[0]
	ours := w.path("dist/srpms/" + name)
	top := t.TempDir()
	run(t, "rpmbuild", "-rs", "--nodeps", "-D", "_topdir "+top, "-D", "_tmppath "+top, "-D", setting, ours)
	const query = "--qf=[%{FILENAMES} %{FILEMODES:perms} %{FILEUSERNAME}\n]"
	contains(t, run(t, "rpm", "-qp", query, ours), "-rw-r----- builder")
	equal(t, "files", run(t, "rpm", "-qp", query, ours), run(t, "rpm", "-qp", query, filepath.Join(top, "SRPMS", name)))
}

func TestSourceRPMHoldsWhatTheWorkspaceGave(t *testing.T) {
	t.Parallel()
	tool(t, "pkg-config")
	address := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "u kit - - %h\n") }))
	w := newWorkspace(t, testdata("packaging", "kit"))
	must(t, os.Symlink("deep/note.txt", w.path("extra/link")))
	run(t, "git", "init", "-q", w.dir) // For %autorelease.
	keys := t.TempDir()
	w.ok("keygen", "--out", keys)
	build := []string{"--srpm", "--dist", "el9", "--rpm-key", keys + "/rpm.asc", "-D", "server http://me:hunter2@" + strings.TrimPrefix(address, "http://")}
	record := w.build(build...)
	file := w.path("dist/" + record.Components[0].SourceRPMs[0].File)
	samePackages(t, w.path("dist/rpms/el9"), rebuild(t, file))

	equal(t, "kind", run(t, "rpm", "-qp", "--qf=%{SOURCEPACKAGE} %{SOURCERPM}", file), "1 (none)")
	contains(t, run(t, "rpm", "-qp", "--requires", file), "tar >= 1.2")
	equal(t, "the URL's password is in it", strings.Contains(run(t, "rpm2cpio", file), "hunter2"), false)
	database := t.TempDir()
	run(t, "rpm", "--dbpath", database, "--import", keys+"/rpm.pub.asc")
	contains(t, run(t, "rpm", "--dbpath", database, "-K", file), "digests signatures OK")

	again := t.TempDir()
	w.build(append(build, "--no-cache", "--out", again)...)
	equal(t, "repeatable", read(t, filepath.Join(again, "srpms/el9", filepath.Base(file))) == read(t, file), true)
}

func TestSourceRPMServesAnotherArchitecture(t *testing.T) {
	t.Parallel()
	for _, more := range []string{"", "%ifarch aarch64\nRequires: firmware\n%endif\n"} {
		w := newWorkspace(t, "")
		write(t, w.path("a.spec"), "Name: a\nVersion: 1\nRelease: 1\nSummary: A\nLicense: MIT\n"+more+"%description\nA.\n"+
			"%install\necho \\\n  %{goarch} \\\n  > %{buildroot}/arch\n%files\n/arch\n")
		w.ok("build", "--srpm", "--arch", "amd64")
		w.ok("build", "--arch", "arm64", "--out", "arm")
		samePackages(t, w.path("arm/rpms"), rebuild(t, w.path("dist/srpms/a-1-1.src.rpm"), "--target", "aarch64"))
	}
}
