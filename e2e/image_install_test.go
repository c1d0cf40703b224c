//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/e2e/internal/rig"
	"github.com/caasrel/caasrel/spec"
	config "github.com/caasrel/caasrel/spec/workspace"
)

const bothArches = "--arch=amd64,arm64"

// newInstallSite returns a workspace with two images, one built from the other, and the upstream
// of their RPMs. The first one's base has only a package database, in which rpm has entered words.
func newInstallSite(t *testing.T) (site, upstream *workspace) {
	t.Helper()
	builder, err := rig.BuilderImage(t.Context())
	if errors.Is(err, rig.ErrNoBuilder) {
		missing(t, "the builder image of `make hosts-root`")
	}
	must(t, err)
	builders := t.TempDir()
	must(t, os.Symlink(builder, filepath.Join(builders, "deb12")))

	upstream = newWorkspace(t, testdata("installs/upstream"))
	write(t, upstream.path("caasrel.yaml"), "macros: {native: "+spec.HostArch().RPM+"}\n")
	publishRPMs(upstream)
	address := serve(t, http.FileServer(http.Dir(upstream.path("dist/rpms"))))

	base := newWorkspace(t, "")
	write(t, base.path("words.spec"), read(t, upstream.path("components/words/words.spec")))
	write(t, base.path("component.yaml"), "images: [{name: words, files: [{src: db/rpmdb.sqlite, dst: /usr/lib/sysimage/rpm/}]}]\n")
	succeed(t, asRoot(t, "rpm", "--dbpath", base.path("db"), "--install", "--justdb", "--nosignature", upstream.path("dist/rpms/words-1-1.noarch.rpm")))
	base.build("--image", bothArches)

	site = newWorkspace(t, testdata("installs/site"))
	write(t, site.path("upstream.asc"), read(t, inShared("other-keys/rpm.pub.asc")))
	write(t, site.path("caasrel.yaml"), fmt.Sprintf(`mirrors:
  builders.example.com: %s
  bases.example.com: %s
  https://rpms.example.com: http://%s
buildRoots:
  deb12:
    image: builders.example.com/deb12:1
    repos:
      upstream: {baseurl: "https://rpms.example.com", gpgkey: upstream.asc}
`, builders, base.path("dist/oci"), address))
	return site, upstream
}

func publishRPMs(upstream *workspace) {
	upstream.build("--rpm", "--repo", bothArches, "--rpm-key", inShared("other-keys/rpm.asc"))
}

// lockedRPMs returns the files that the lock has for an image's `install`.
func lockedRPMs(t *testing.T, w *workspace, image, arch string) string {
	t.Helper()
	var lock struct{ Installs config.InstallLocks }
	must(t, yaml.Unmarshal([]byte(read(t, w.path("caasrel.lock"))), &lock))
	var files []string
	for _, address := range lock.Installs[image][arch].RPMs {
		files = append(files, path.Base(address))
	}
	return strings.Join(files, " ")
}

// The steps share one site, because the unpacking of the root takes seconds.
func TestImageInstall(t *testing.T) {
	t.Parallel()
	s, upstream := newInstallSite(t)
	registry, _ := startRegistry(t)
	s.pushTo(registry)
	release := []string{"--image", "--locked", bothArches}
	refusal := func() string { return s.fails(append([]string{"build"}, release...)...) }
	contains(t, refusal(), "os/component.yaml:2", "has no entry", "caasrel lock")

	write(t, s.path("upstream.asc"), read(t, inShared("keys/rpm.pub.asc")))
	contains(t, s.fails("lock"), "os/component.yaml:2", "GPG")
	write(t, s.path("upstream.asc"), read(t, inShared("other-keys/rpm.pub.asc")))

	// The lock leaves out what either base has, and what is only recommended.
	s.ok("lock", bothArches)
	for _, arch := range []string{"x86_64", "aarch64"} {
		equal(t, "the RPMs of os", lockedRPMs(t, s, "os", arch), "libc-1-1."+arch+".rpm")
		equal(t, "the RPMs of app", lockedRPMs(t, s, "app", arch), "greeter-1-1."+arch+".rpm greeter-libs-1-1."+arch+".rpm")
	}
	first := s.build(append(release, "--offline")...)

	pull := func(arch string) string {
		layout := filepath.Join(t.TempDir(), "oci") + ":app"
		run(t, "skopeo", "--insecure-policy", "--override-arch", arch, "copy", "--src-tls-verify=false", "docker://"+registry+"/app:1-1", "oci:"+layout)
		return layout
	}
	equal(t, "the program", unpackContainer(t, pull(spec.HostArch().Go)).run(t, "/usr/bin/greeter").all(), "hello 1\n")
	root := filepath.Join(t.TempDir(), "root")
	run(t, "umoci", "raw", "unpack", "--rootless", "--image", pull("arm64"), root)
	equal(t, "the C library for arm64", read(t, root+"/usr/share/libc/arch"), "aarch64\n")

	envelope := run(t, "cosign", "verify-attestation", "--insecure-ignore-tlog", "--key", inShared("keys/cosign.pub"), "--type", "slsaprovenance1", registry+"/app:1-1")
	provenance := string(decode[struct{ Payload []byte }](t, envelope).Payload)
	contains(t, provenance, "image:os:1-1#arm64", "bases.example.com/words:1-1", "libc-1-1.aarch64.rpm", "greeter-1-1.x86_64.rpm")

	// With the repository gone, an empty runner builds from the registry's copies, and unpacks no root.
	must(t, os.Rename(upstream.path("dist"), upstream.path("gone")))
	runner := newWorkspace(t, s.dir)
	must(t, os.RemoveAll(runner.path("dist")))
	runner.pushTo(registry)
	cache := t.TempDir()
	runner.env = append(runner.env, "CAASREL_CACHE="+cache)
	equal(t, "rebuilt", digests(runner.build(append(release, "--rebuild")...)), digests(first))
	contains(t, runner.ok("bump", "os"), "app")
	contains(t, digests(runner.build(append(release, "--dry-run")...)), "app:1-2")
	unpacked, _ := filepath.Glob(cache + "/folders/*/tree")
	equal(t, "roots that were unpacked", len(unpacked), 0)
	must(t, os.Rename(upstream.path("gone"), upstream.path("dist")))

	// Only --update takes newer RPMs, for every architecture of the lock. They need a new version.
	run(t, "git", "-C", s.dir, "init", "--quiet")
	run(t, "git", "-C", s.dir, "add", "--all")
	run(t, "git", "-C", s.dir, "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "--quiet", "--message", "First")
	upstream.ok("bump", "greeter")
	publishRPMs(upstream)
	s.ok("lock")
	contains(t, lockedRPMs(t, s, "app", "aarch64"), "greeter-1-1.")
	s.ok("lock", "--update", "app")
	contains(t, lockedRPMs(t, s, "app", "x86_64"), "greeter-1-2.")
	contains(t, lockedRPMs(t, s, "app", "aarch64"), "greeter-1-2.")
	contains(t, refusal(), "caasrel bump app")
	contains(t, s.fails("check", "--base", "HEAD"), "app changed since HEAD", "the RPMs of image app")

	s.ok("bump", "app")
	s.edit("components/app/component.yaml", "[greeter]", "[greeter, absent]")
	contains(t, refusal(), "app/component.yaml:2", "has other names")
	contains(t, s.fails("lock"), "app/component.yaml:2", "absent")
	s.edit("components/app/component.yaml", "[greeter, absent]", "[greeter]")
	s.edit("components/app/component.yaml", "from: os", "base: scratch")
	contains(t, refusal(), "app/component.yaml:2", "has another base")

	// Without --locked, a build mends the lock.
	s.build("--image", "--dry-run", "--arch=arm64", "app")
	contains(t, lockedRPMs(t, s, "app", "aarch64"), "libc-1-1.aarch64.rpm", "words-1-1.noarch.rpm")
}
