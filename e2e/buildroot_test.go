//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/caasrel/caasrel/e2e/internal/rig"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec"
)

// rootSite is a workspace whose build root is a real Debian, with a signed repository on loopback.
type rootSite struct {
	*workspace
	upstream *workspace
	// image is a link to the builder image, and requests counts those to the repository.
	image    string
	requests *atomic.Int64
}

func newRootSite(t *testing.T) rootSite {
	t.Helper()
	image, err := rig.BuilderImage(t.Context())
	if errors.Is(err, rig.ErrNoBuilder) {
		missing(t, "the builder image of `make hosts-root`")
	}
	must(t, err)
	s := rootSite{newWorkspace(t, testdata("roots/site")), newWorkspace(t, testdata("roots/upstream")), filepath.Join(t.TempDir(), "deb12"), &atomic.Int64{}}
	must(t, os.Symlink(image, s.image))
	s.publishUpstream()
	files := http.FileServer(http.Dir(s.upstream.path("dist/rpms")))
	address := serve(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		s.requests.Add(1)
		files.ServeHTTP(w, req)
	}))
	write(t, s.path("upstream.asc"), read(t, inShared("other-keys/rpm.pub.asc")))
	write(t, s.path("caasrel.yaml"), fmt.Sprintf(`dists: [deb12]
mirrors:
  builders.example.com: %s
  https://rpms.example.com/%s: http://%s
buildRoots:
  deb12:
    image: builders.example.com/deb12:1
    repos:
      upstream: {baseurl: "https://rpms.example.com/$basearch", gpgkey: upstream.asc}
`, filepath.Dir(s.image), spec.HostArch().RPM, address))
	return s
}

func (s rootSite) publishUpstream() {
	s.upstream.build("--rpm", "--repo", "--rpm-key", inShared("other-keys/rpm.asc"))
}

// onEmptyRunner returns a copy of what git would have, with an empty cache.
func (s rootSite) onEmptyRunner(t *testing.T, registry string) *workspace {
	t.Helper()
	w := newWorkspace(t, s.dir)
	must(t, os.RemoveAll(w.path("dist")))
	w.pushTo(registry)
	return w
}

func rpmFile(t *testing.T, w *workspace, record *releases.Record, name string) string {
	t.Helper()
	i := slices.IndexFunc(record.RPMs(), func(rpm releases.RPM) bool { return rpm.Name == name })
	if i < 0 {
		t.Fatalf("no package %s in:\n%s", name, digests(record))
	}
	return w.path("dist/" + record.RPMs()[i].File)
}

// The steps share one site, because each unpacking of the root takes seconds.
func TestBuildRoot(t *testing.T) {
	t.Parallel()
	s := newRootSite(t)
	registry, _ := startRegistry(t)
	s.pushTo(registry)
	arch := spec.HostArch().RPM
	release := []string{"--rpm", "--image", "--repo", "--locked", "--rpm-key", inShared("keys/rpm.asc")}

	// Before the root has been asked, the specs have their names and versions.
	contains(t, s.ok("list"), "gotool", "0.3", "greet")
	contains(t, s.fails(append([]string{"build"}, release...)...), "--locked forbids", "caasrel lock")

	// dnf refuses what another key has signed.
	write(t, s.path("upstream.asc"), read(t, inShared("keys/rpm.pub.asc")))
	contains(t, s.fails("lock", "greet"), "greet.spec:1", "GPG")
	write(t, s.path("upstream.asc"), read(t, inShared("other-keys/rpm.pub.asc")))

	s.ok("lock")
	lock := read(t, s.path("caasrel.lock"))
	contains(t, lock, "https://rpms.example.com/"+arch+"/salute-devel-2.0-1."+arch+".rpm: sha256:", "golang-1-1", "builders.example.com/deb12:1: sha256:")

	// A locked build reads no index, and needs no network.
	s.requests.Store(0)
	first := s.build(release...)
	equal(t, "requests of a locked build", s.requests.Load(), 0)
	greet := rpmFile(t, s.workspace, first, "greet")
	contains(t, run(t, "rpm", "-qp", "--qf", "%{SUMMARY} [%{REQUIRES} ]", greet), "Half of six is 3.0", "libsalute.so.2()(64bit)")
	contains(t, rpmFile(t, s.workspace, first, "gotool"), "/rpms/deb12/gotool-0.3-1.git1234.deb12.")
	contains(t, rpmFile(t, s.workspace, first, "greet-debuginfo"), "/rpms/deb12-debug/")
	contains(t, read(t, greet+".spdx.json"), "/usr/bin/greet")
	contains(t, read(t, rpmFile(t, s.workspace, first, "gotool")+".spdx.json"), "pkg:golang/stdlib")
	contains(t, read(t, s.path("dist/release.json")), `"buildRoot": "builders.example.com/deb12:1@sha256:`)
	s.ok("verify", "--key", inShared("keys/cosign.pub"), "dist/release.json")

	served := t.TempDir()
	s.ok("repo", "--key", inShared("keys/cosign.pub"), "--out", served, "dist/release.json")
	contains(t, read(t, served+"/deb12-debug/caasrel.repo"), "[caasrel-debuginfo]")
	export := filepath.Join(t.TempDir(), "release.tar")
	s.ok("export", "--key", inShared("keys/cosign.pub"), "-o", export, "dist/release.json")
	contains(t, run(t, "tar", "-tf", export), "rpms/deb12-debug/repodata/repomd.xml")

	host := t.TempDir()
	repos := "--setopt=reposdir=" + s.path("dist/rpms/deb12") + "," + s.path("dist/rpms/deb12-debug")
	succeed(t, dnf(t, s.upstream, host, "install", "system", "salute"))
	succeed(t, dnf(t, s.workspace, host, repos, "install", "greet", "gotool", "greet-debuginfo"))
	program := judge(t, host+"/usr/bin/greet")
	program.Env = append(program.Env, "LD_LIBRARY_PATH="+host+"/usr/lib")
	equal(t, "greet", succeed(t, program), "hello 1, world\n")
	contains(t, read(t, host+"/usr/share/gotool/image.txt"), "words:1.0-1")
	contains(t, run(t, "tar", "-tf", host+"/usr/share/gotool/words.tar"), "manifest.json")
	equal(t, "gotool", execute(t, judge(t, host+"/usr/bin/gotool")).stderr, "gotool runs\n")

	// The origins drop everything. An empty runner reuses the release with no root, and rebuilds it from the registry's copies.
	must(t, os.Rename(s.image, s.image+"-gone"))
	must(t, os.Rename(s.upstream.path("dist"), s.upstream.path("gone")))
	runner := s.onEmptyRunner(t, registry)
	cache := t.TempDir()
	runner.env = append(runner.env, "CAASREL_CACHE="+cache)
	equal(t, "reused", digests(runner.build(release...)), digests(first))
	unpacked, _ := filepath.Glob(cache + "/folders/*/tree")
	equal(t, "roots that were unpacked", len(unpacked), 0)
	equal(t, "rebuilt", digests(runner.build(append(release, "--rebuild")...)), digests(first))
	equal(t, "requests of the empty runner", s.requests.Load(), 0)
	must(t, os.Rename(s.image+"-gone", s.image))
	must(t, os.Rename(s.upstream.path("gone"), s.upstream.path("dist")))

	// A newer library is taken only by --update, and is then an input that needs a bump.
	run(t, "git", "-C", s.dir, "init", "--quiet")
	run(t, "git", "-C", s.dir, "add", "--all")
	run(t, "git", "-C", s.dir, "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "--quiet", "--message", "First")
	s.upstream.ok("bump", "salute")
	s.publishUpstream()
	s.ok("lock")
	contains(t, oneSpaced(s.ok("outdated")), "package salute (build root deb12."+arch+") 2.0-1 2.0-2 greet", "0 unknown")
	contains(t, s.ok("lock", "--update", "--dry-run"), "`caasrel bump greet`")
	equal(t, "the lock", read(t, s.path("caasrel.lock")), lock)
	contains(t, oneSpaced(s.ok("lock", "--update")), "package salute (build root deb12."+arch+") 2.0-1 2.0-2 greet", "`caasrel bump greet`")
	contains(t, s.fails(append([]string{"build"}, release...)...), "the build root's RPMs changed", "caasrel bump greet")
	contains(t, s.fails("check", "--base", "HEAD"), "greet changed since HEAD", "the build root for deb12")

	// The root's tag moves. Its one pin moves for gotool too, whose entry is renewed.
	moveRoot(t, s.image)
	contains(t, oneSpaced(s.ok("outdated", "gotool")), "build-root builders.example.com/deb12:1", "1 moved, 0 unknown")
	contains(t, s.ok("lock", "--update", "greet"), "moves for gotool too", "`caasrel bump gotool greet`")
	contains(t, s.fails(append([]string{"build"}, release...)...), "caasrel bump gotool", "caasrel bump greet")
	s.ok("build", "--rpm", "--locked", "words")

	// A bump of the header raises what is built with it, and no bump needs a new lock.
	s.edit("components/words/words.spec", `"world"`, `"world again"`)
	contains(t, s.ok("bump", "words"), "greet", "gotool")
	second := s.build("--rpm", "--srpm", "--locked", "--offline", "--dry-run", "--nodeps", "greet", "gotool")
	contains(t, digests(second), "words-1.0-2.deb12.noarch.rpm", "greet-1.0-2.deb12.", "gotool-0.3-2.git1234.deb12.")
	source := s.path("dist/dry-run/srpms/deb12/greet-1.0-2.deb12." + arch + ".src.rpm")
	contains(t, run(t, "rpm", "-qlp", "--nosignature", source), "greet.spec", "greet-1.0.tar.gz")

	// A job with no key builds, and another signs.
	s.edit("components/greet/greet.spec", "grep world", "grep mars")
	contains(t, s.fails("build", "greet"), "greet.spec:1", "Bad exit status", "%check")
	write(t, s.path("caasrel.yaml"), read(t, s.path("caasrel.yaml"))+"signing: {trust: ["+inShared("keys/cosign.pub")+"]}\n")
	s.env = slices.DeleteFunc(s.env, func(entry string) bool { return strings.HasPrefix(entry, "CAASREL_KEY=") })
	s.ok("build", "--nocheck", "--no-sign", "--out", "unsigned", "greet")
	s.ok("publish", "--key", inShared("keys/cosign.key"), "--rpm-key", inShared("keys/rpm.asc"), "--repo", "unsigned")
	succeed(t, dnf(t, s.upstream, host, "upgrade"))
	succeed(t, dnf(t, s.workspace, host, "--setopt=reposdir="+s.path("dist/rpms/deb12"), "upgrade", "greet"))
	program = judge(t, host+"/usr/bin/greet")
	program.Env = append(program.Env, "LD_LIBRARY_PATH="+host+"/usr/lib")
	equal(t, "greet", succeed(t, program), "hello 2, world again\n")

	// What a root packs is searched for secrets.
	s.ok("bump", "greet")
	write(t, s.path("components/greet/settings"), read(t, inShared("other-keys/cosign.key")))
	s.edit("components/greet/greet.spec", "%files\n", "%files\n%doc settings\n")
	contains(t, s.fails("build", "--rpm", "--dry-run", "--nocheck", "greet"), "[secret]")

	s.edit("components/greet/greet.spec", "BuildRequires: words", "BuildRequires: words, absent-devel")
	contains(t, s.fails("lock"), "greet.spec:1", "absent-devel")
}

func TestARootWithTheNetworkFinishesAnUnsignedRelease(t *testing.T) {
	t.Parallel()
	s := newRootSite(t)
	write(t, s.path("components/clock/component.yaml"), "sandbox: {network: true}\n")
	write(t, s.path("components/clock/clock.spec"), `Name: clock
Version: 1
Release: 1
Summary: Differs on every build
License: MIT
BuildArch: noarch
BuildRequires: salute-devel
%description
It holds the time.
%install
date +%%N > %{buildroot}/now
%files
/now
`)
	s.ok("lock", "clock")
	first := s.build("clock", "--rpm", "--no-sign", "--name", "r1")
	contains(t, first.Components[0].Builds[0].Environment.BuildRoot, "deb12")
	must(t, os.Remove(s.path("dist/release.json")))
	equal(t, "the second run", digests(s.build("clock", "--rpm", "--no-sign", "--name", "r1")), digests(first))
}
