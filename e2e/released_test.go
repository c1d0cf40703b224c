//go:build e2e

package e2e

import (
	"archive/tar"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/caasrel/caasrel/e2e/internal/rig"
)

// releasedCommit is a version that people use. All that it stored must still open.
const releasedCommit = "841032d"

var buildReleased = sync.OnceValue(func() error {
	source := inShared("released/source")
	archive := inShared("released/source.tar")
	if err := os.MkdirAll(source, 0o755); err != nil {
		return err
	}
	if _, err := rig.Output("git", "-C", "..", "archive", "-o", archive, releasedCommit); err != nil {
		return err
	}
	if _, err := rig.Output("tar", "-xf", archive, "-C", source); err != nil {
		return err
	}
	_, err := rig.Output("go", "build", "-C", source, "-buildvcs=false", "-o", inShared("released/caasrel"), "./cmd/caasrel")
	return err
})

// released runs the caasrel of releasedCommit in a workspace, expects success,
// and returns standard output.
func released(w *workspace, args ...string) string {
	w.t.Helper()
	if execute(w.t, judge(w.t, "git", "cat-file", "-e", releasedCommit+"^{commit}")).code != 0 {
		missing(w.t, "the git history back to "+releasedCommit)
	}
	must(w.t, buildReleased())
	cmd := exec.Command(inShared("released/caasrel"), args...)
	cmd.Dir = w.dir
	cmd.Env = w.env
	return succeed(w.t, cmd)
}

// releasedDigests lists a record's RPMs and images. It has its own types, so
// that it sees a field that today's code has renamed or lost.
func releasedDigests(t *testing.T, path string) string {
	t.Helper()
	type artifact struct{ Name, Digest string }
	type component struct{ RPMs, Images []artifact }
	var lines []string
	for _, c := range decode[struct{ Components []component }](t, read(t, path)).Components {
		for _, a := range append(c.RPMs, c.Images...) {
			lines = append(lines, a.Name+" "+a.Digest)
		}
	}
	if len(lines) == 0 {
		t.Fatalf("%s names no RPM and no image", path)
	}
	return strings.Join(lines, "\n")
}

func TestWhatTheReleasedVersionStoredStillOpens(t *testing.T) {
	registry, _ := startRegistry(t)
	w := newWorkspace(t, testdata("small"))
	write(t, w.path("caasrel.yaml"), "version: 1\nmirrors: {'https://downloads.example.invalid': ./mirror}\n")
	write(t, w.path("mirror/1.0.0/tool"), "a tool\n")
	w.edit("components/app/component.yaml", "files:\n", "files:\n      - {src: 'https://downloads.example.invalid/%{version}/tool', dst: /tool}\n")
	build := func(prefix string, args ...string) []string {
		return append([]string{"build", "--locked", "--arch", "amd64,arm64", "--repo", "--registry", registry + prefix,
			"--key", "keys/cosign.key", "--rpm-key", "keys/rpm.asc"}, args...)
	}
	key := "--key=" + w.path("keys/cosign.pub")

	released(w, "keygen", "--out", "keys")
	released(w, "lock", "--arch", "amd64,arm64")
	released(w, build("/dev", "--name", "2027.1")...)
	released(w, "promote", "releases/2027.1.json", "--to", registry+"/prod", "-o", "releases/prod.json", key)
	released(w, "export", "releases/prod.json", "-o", "old.tar", key)
	lock := read(t, w.path("caasrel.lock"))
	record := read(t, w.path("releases/2027.1.json"))
	want := releasedDigests(t, w.path("releases/2027.1.json"))

	t.Log("the workspace and the records")
	equal(t, "list", w.ok("list"), released(w, "list"))
	w.ok("verify", "releases/2027.1.json", key)
	w.ok("verify", "releases/prod.json", key)
	contains(t, w.ok("diff", "releases/2027.1.json", "releases/prod.json"), "Nothing changed")
	w.ok("promote", "releases/prod.json", "--to", registry+"/next", "-o", "dist/next.json", key)
	equal(t, "promoted again", releasedDigests(t, w.path("dist/next.json")), want)
	w.ok("verify", "dist/next.json", key)

	t.Log("the bundle")
	w.ok("export", "releases/prod.json", "-o", "new.tar", key)
	for _, bundle := range []string{"old", "new"} {
		site := newWorkspace(t, "")
		site.ok("import", w.path(bundle+".tar"), "--to", registry+"/"+bundle, key)
		site.ok("verify", "dist", key)
		equal(t, "imported from "+bundle+".tar", releasedDigests(t, site.path("dist/release.json")), want)
	}

	t.Log("the same versions, with the old cache and with none")
	attestations := func() string {
		digest := strings.TrimSpace(run(t, "crane", "digest", registry+"/dev/app:1.0.0-1"))
		return run(t, "crane", "digest", registry+"/dev/app:"+strings.Replace(digest, ":", "-", 1)+".att")
	}
	attested := attestations()
	w.ok(build("/dev", "--name", "2027.1")...)
	equal(t, "the named record", read(t, w.path("releases/2027.1.json")), record)
	w.ok(build("/dev", "--no-cache", "--out", "fresh")...)
	equal(t, "built again", releasedDigests(t, w.path("fresh/release.json")), want)
	equal(t, "the lock", read(t, w.path("caasrel.lock")), lock)
	equal(t, "the attestations", attestations(), attested)

	t.Log("the markers")
	// With no record in sight and only the RPM changed, nothing else can refuse.
	must(t, os.Rename(w.path("releases"), w.path("kept")))
	w.edit("components/app/app.spec", "Its RPM holds", "The RPM holds")
	for _, prefix := range []string{"/dev", "/prod"} {
		contains(t, w.fails(build(prefix, "--out", "edited")...), "already published with other content", "caasrel bump app")
	}
	w.ok("bump", "app")
	w.ok(build("/dev", "--name", "2027.2")...)
	contains(t, w.ok("diff", "kept/2027.1.json", "releases/2027.2.json"), "`1.0.0-1` → `1.0.0-2`")
}

func TestTheReleasedVersionsStockWorkspaceAndPKIStillOpen(t *testing.T) {
	w := newWorkspace(t, "")
	inventory := testdata("inventory", "hosts.yaml")
	released(w, "init")
	released(w, "pki", "-i", inventory)
	before := folderText(t, w.path("pki"))
	contains(t, before, "apiserver1-key.pem", "PRIVATE KEY")

	equal(t, "list", w.ok("list", "--all"), released(w, "list", "--all"))
	render := []string{"render", "kubernetes", "--no-digests", "-i", inventory, "--host", "master-2"}
	equal(t, "a host's variables", w.ok(render...), released(w, render...))
	contains(t, w.ok("pki", "-i", inventory), "Wrote 0 files")
	equal(t, "pki is unchanged", folderText(t, w.path("pki")) == before, true)
}

// folderText returns the name and content of every file below dir.
func folderText(t *testing.T, dir string) string {
	t.Helper()
	var text strings.Builder
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			text.WriteString(name + "\n" + read(t, filepath.Join(dir, name)))
		}
		return err
	}))
	return text.String()
}

func TestWhatTheReleasedVersionCouldNotRepeatIsReused(t *testing.T) {
	registry, _ := startRegistry(t)
	w := newWorkspace(t, "")
	write(t, w.path("clock.spec"), `Name: clock
Version: 1
Release: 1
Summary: Differs on every build
License: MIT
BuildArch: noarch
%description
Its image stands for one that docker builds.
%build
date +%%N > now
`+tool(t, "umoci")+` init --layout image
`+tool(t, "umoci")+` new --image image:now
`+tool(t, "umoci")+` insert --rootless --image image:now now /now
tar -cf image.tar -C image .
%install
cp now %{buildroot}/now
%files
/now
`)
	write(t, w.path("component.yaml"), "images: [{name: clock, archive: image.tar}]\n")
	build := []string{"build", "--no-cache", "--registry", registry + "/dev", "--key", inShared("keys/cosign.key"), "--name"}
	released(w, append(build, "old")...)
	want := releasedDigests(t, w.path("releases/old.json"))

	// Promoting a record to its own registry has that keep the RPMs.
	w.ok("promote", "releases/old.json", "--to", registry+"/dev", "-o", "dist/kept.json", "--key", inShared("keys/cosign.pub"))
	must(t, os.RemoveAll(w.path("dist")))
	w.ok(append(build, "new")...)
	equal(t, "the artifacts", releasedDigests(t, w.path("releases/new.json")), want)
	w.ok("verify", "oci://"+registry+"/dev:old", "--deep", "--key", inShared("keys/cosign.pub"))
}

// The released version wrote layers with no regard for the base.
func TestAnImageThatTheReleasedVersionLaidOutNeedsNoBump(t *testing.T) {
	registry, _ := startRegistry(t)
	for _, place := range [][]string{{"--registry", registry + "/dev"}, nil} {
		w := newWorkspace(t, "")
		writeBase(t, w.path("mirror/os"), []tar.Header{
			{Name: "usr/bin/", Typeflag: tar.TypeDir, Mode: 0o755}, {Name: "bin", Typeflag: tar.TypeSymlink, Linkname: "usr/bin"},
		})
		write(t, w.path("caasrel.yaml"), "version: 1\nmirrors: {base.example: ./mirror}\n")
		write(t, w.path("components/app/app.spec"), "Name: app\nVersion: 1\nRelease: 1\nSummary: s\nLicense: MIT\n%description\n%files\n")
		write(t, w.path("components/app/tools/sub/tool"), "a tool")
		write(t, w.path("components/app/component.yaml"),
			"images: [{name: app, base: 'base.example/os:1', env: {PATH: '/a:$PATH'}, files: [{src: tools, dst: /bin, owner: '7'}]}]\n")
		build := slices.Concat([]string{"build", "--key", inShared("keys/cosign.key")}, place)
		released(w, append(build, "--name", "old")...)
		want := releasedDigests(t, w.path("releases/old.json"))
		w.ok(append(build, "--name", "same")...)
		equal(t, "the published version", releasedDigests(t, w.path("releases/same.json")), want)
		w.ok(append(build, "--rebuild")...)

		w.ok("bump", "app")
		image := "oci:" + w.path("dist/oci") + ":app:1-2"
		if digest := w.build(build[1:]...).Images()[0].Digest; place != nil {
			image = "docker://" + registry + "/dev/app@" + digest
		}
		contains(t, run(t, "skopeo", "inspect", "--tls-verify=false", "--config", image), "PATH=/a:/usr/local/sbin:")
	}
}
