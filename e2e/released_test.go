//go:build e2e

package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/e2e/internal/rig"
)

// releasedVersions are those that people use. All that they stored must still open.
var releasedVersions = []string{"841032d", "716c138"}

// storedRegistry is the address that the stored records name.
const storedRegistry = "registry.localhost"

// stored is a copy of what a released version wrote. testdata/released/README.md lists it.
type stored struct {
	t            *testing.T
	version, dir string
	// address is where the stored registry listens, once it is started.
	address string
}

func unpackStored(t *testing.T, version string) *stored {
	t.Helper()
	s := &stored{t: t, version: version, dir: t.TempDir()}
	run(t, "tar", "-xJf", testdata("released", version+".tar.xz"), "-C", s.dir, "--no-same-owner")
	return s
}

// forEachRelease runs a test on its own copy of what each released version stored.
func forEachRelease(t *testing.T, test func(*testing.T, *stored)) {
	t.Parallel()
	for _, version := range releasedVersions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			test(t, unpackStored(t, version))
		})
	}
}

func (s *stored) path(name string) string { return filepath.Join(s.dir, name) }

// startRegistry serves the stored registry to the workspaces that are opened later.
func (s *stored) startRegistry() {
	s.t.Helper()
	tool(s.t, "docker-registry")
	address, stop, err := rig.StartRegistry(s.path("registry"))
	must(s.t, err)
	s.t.Cleanup(stop)
	s.address = address
}

// workspace opens a stored folder, or makes an empty one of that name.
func (s *stored) workspace(name string) *workspace {
	s.t.Helper()
	w := newWorkspace(s.t, "")
	w.dir = s.path(name)
	must(s.t, os.MkdirAll(w.dir, 0o755))
	w.env = append(w.env, "COSIGN_PASSWORD=correct horse 7", "CAASREL_RPM_PASSWORD=correct horse 7")
	if s.address != "" {
		w.env = append(w.env, "HTTP_PROXY=http://"+s.address, "HTTPS_PROXY=http://"+s.address)
	}
	return w
}

// signedBuild is a build with the stored key. The stored releases are for amd64, whatever this machine is.
func signedBuild(args ...string) []string {
	return append([]string{"build", "--arch", "amd64", "--key", "../keys/cosign.key", "--plain-http"}, args...)
}

func withStoredKey(args ...string) []string {
	return append(args, "--key", "../keys/cosign.pub", "--plain-http")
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

func TestStoredRecordsVerifyAndTravel(t *testing.T) {
	forEachRelease(t, func(t *testing.T, s *stored) {
		s.startRegistry()
		w := s.workspace("small")
		want := releasedDigests(t, w.path("releases/2027.1.json"))
		trusted := withStoredKey
		records := []string{"dist", "releases/2027.1.json", "releases/prod.json"}
		// 841032d had no approvals, and kept no record in a registry.
		if s.version != "841032d" {
			trusted = func(args ...string) []string {
				return withStoredKey(append(args, "--approved-by", "../qa/cosign.pub")...)
			}
			records = append(records, "oci://"+storedRegistry+"/dev:2027.1", "oci://"+storedRegistry+"/prod:2027.1")
		}

		t.Log("the records")
		for _, record := range records {
			w.ok(trusted("verify", "--deep", record)...)
		}
		contains(t, w.ok("diff", "releases/2027.1.json", "releases/prod.json"), "Nothing changed")
		w.ok(trusted("promote", "releases/prod.json", "--to", storedRegistry+"/next", "-o", "dist/next.json")...)
		equal(t, "promoted again", releasedDigests(t, w.path("dist/next.json")), want)
		w.ok(trusted("verify", "dist/next.json")...)

		t.Log("the stored export, and a new one")
		w.ok(withStoredKey("export", "releases/prod.json", "-o", "../new.tar")...)
		for _, name := range []string{"export", "new"} {
			site := s.workspace("site-" + name)
			site.ok(trusted("import", s.path(name+".tar"), "--to", storedRegistry+"/"+name)...)
			site.ok(trusted("verify", "dist")...)
			equal(t, "imported from "+name+".tar", releasedDigests(t, site.path("dist/release.json")), want)
			succeed(t, cosignVerify(t, s.path("keys/cosign.pub"), s.address+"/"+name+"/app:1.0.0-1"))
		}

		t.Log("an edit of the promoted record")
		w.edit("releases/prod.json", "First release", "Last release")
		contains(t, w.fails(withStoredKey("verify", "releases/prod.json")...), "does not match its signature")
	})
}

func TestStoredVersionsAreReusedAndGuarded(t *testing.T) {
	forEachRelease(t, func(t *testing.T, s *stored) {
		s.startRegistry()
		w := s.workspace("small")
		w.env = append(w.env, "CAASREL_CACHE="+s.path("cache"))
		build := func(prefix string, args ...string) []string {
			return append([]string{"build", "--locked", "--arch", "amd64,arm64", "--repo", "--registry", storedRegistry + prefix,
				"--plain-http", "--key", "../keys/cosign.key", "--rpm-key", "../keys/rpm.asc"}, args...)
		}
		attestations := func() string {
			digest := strings.TrimSpace(run(t, "crane", "digest", s.address+"/dev/app:1.0.0-1"))
			return run(t, "crane", "digest", s.address+"/dev/app:"+strings.Replace(digest, ":", "-", 1)+".att")
		}
		lock := read(t, w.path("caasrel.lock"))
		record := read(t, w.path("releases/2027.1.json"))
		want := releasedDigests(t, w.path("releases/2027.1.json"))
		attested := attestations()
		equal(t, "list", w.ok("list"), read(t, s.path("small.list")))

		t.Log("the same versions, with the old cache and with none")
		w.ok(build("/dev", "--name", "2027.1")...)
		equal(t, "the named record", read(t, w.path("releases/2027.1.json")), record)
		summary := w.ok(build("/dev", "--no-cache", "--out", "fresh")...)
		equal(t, "whether anything was built", strings.Contains(summary, " built\n"), false)
		equal(t, "built again", releasedDigests(t, w.path("fresh/release.json")), want)
		equal(t, "the lock", read(t, w.path("caasrel.lock")), lock)
		equal(t, "the attestations", attestations(), attested)

		t.Log("the registry's index tags")
		// With no record in sight and only the RPM changed, nothing else can refuse.
		must(t, os.Rename(w.path("releases"), w.path("kept")))
		w.edit("components/app/app.spec", "Its RPM holds", "The RPM holds")
		for _, prefix := range []string{"/dev", "/prod"} {
			contains(t, w.fails(build(prefix, "--out", "edited")...), "already published with other content", "caasrel bump app")
		}
		w.ok("bump", "app")
		w.ok(build("/dev", "--name", "2027.2")...)
		contains(t, w.ok("diff", "kept/2027.1.json", "releases/2027.2.json"), "`1.0.0-1` → `1.0.0-2`")
	})
}

func TestAStoredFolderIsApprovedAndExported(t *testing.T) {
	forEachRelease(t, func(t *testing.T, s *stored) {
		s.startRegistry()
		w := s.workspace("folder")
		w.ok(withStoredKey("approve", "dist", "--key", "../qa/cosign.key")...)
		w.ok(withStoredKey("export", "dist", "-o", "release.tar")...)
		w.ok(withStoredKey("import", "release.tar", "--to", storedRegistry+"/new", "--out", "new", "--approved-by", "../qa/cosign.pub")...)
		succeed(t, cosignVerify(t, s.path("keys/cosign.pub"), s.address+"/new/app:1.0.0-1"))
	})
}

func TestWhatAReleasedVersionCouldNotRepeatIsReused(t *testing.T) {
	forEachRelease(t, func(t *testing.T, s *stored) {
		s.startRegistry()
		w := s.workspace("clock")
		const registry = storedRegistry + "/clock"
		want := releasedDigests(t, w.path("releases/old.json"))
		if s.version == "841032d" {
			// It kept no RPMs in a registry. Promoting a record to its own registry stores them.
			w.ok(withStoredKey("promote", "releases/old.json", "--to", registry, "-o", "dist/kept.json")...)
		}
		must(t, os.RemoveAll(w.path("dist")))
		w.ok(signedBuild("--no-cache", "--registry", registry, "--name", "new")...)
		equal(t, "the artifacts", releasedDigests(t, w.path("releases/new.json")), want)
		w.ok(withStoredKey("verify", "oci://"+registry+":old", "--deep")...)
	})
}

// 841032d wrote layers with no regard for the base.
func TestAStoredImageOnABaseNeedsNoBump(t *testing.T) {
	forEachRelease(t, func(t *testing.T, s *stored) {
		s.startRegistry()
		for name, flags := range map[string][]string{"based-folder": nil, "based-registry": {"--registry", storedRegistry + "/based"}} {
			w := s.workspace(name)
			build := slices.Clip(signedBuild(flags...))
			w.ok(append(build, "--name", "same")...)
			equal(t, "the published version", releasedDigests(t, w.path("releases/same.json")), releasedDigests(t, w.path("releases/old.json")))
			w.ok(append(build, "--rebuild")...)

			w.ok("bump", "app")
			w.ok(build...)
			image := "oci:" + w.path("dist/oci") + ":app:1-2"
			if flags != nil {
				image = "docker://" + s.address + "/based/app:1-2"
			}
			contains(t, run(t, "skopeo", "inspect", "--tls-verify=false", "--config", image), "PATH=/a:/usr/local/sbin:")
		}
	})
}

// 841032d counted every spec of a folder among the inputs of each.
func TestStoredSiblingsAreReused(t *testing.T) {
	forEachRelease(t, func(t *testing.T, s *stored) {
		s.startRegistry()
		w := s.workspace("siblings")
		build := signedBuild("--registry", storedRegistry+"/siblings")
		want := releasedDigests(t, w.path("dist/release.json"))

		w.ok(build...)
		equal(t, "the published versions", releasedDigests(t, w.path("dist/release.json")), want)
		w.ok("bump", "a")
		wantB := "b-1-1.noarch.rpm"
		if s.version == "841032d" {
			contains(t, w.fails(build...), "caasrel bump b")
			w.ok("bump", "b")
			wantB = "b-1-2.noarch.rpm"
		}
		contains(t, w.ok(build...), "a-1-2.noarch.rpm", wantB)

		write(t, w.path("data"), "two\n")
		contains(t, w.fails(build...), "caasrel bump b")
	})
}
