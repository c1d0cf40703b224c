//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
)

func oneSpaced(text string) string { return strings.Join(strings.Fields(text), " ") }

// moveRoot replaces a link to the builder image with a layout whose tag has another digest.
// That is an index of the same image, so the root need not be unpacked again.
func moveRoot(t *testing.T, link string) {
	t.Helper()
	builder, err := os.Readlink(link)
	must(t, err)
	index, err := layout.ImageIndexFromPath(builder)
	must(t, err)
	must(t, os.Remove(link))
	moved, err := layout.Write(link, empty.Index)
	must(t, err)
	must(t, moved.AppendIndex(index, layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": "1"})))
}

// The steps share one site, because the unpacking of the root takes seconds.
func TestMovedPackagesAndBases(t *testing.T) {
	t.Parallel()
	s, upstream := newInstallSite(t)
	registry, _ := startRegistry(t)
	s.pushTo(registry)
	const listed = "images: [{name: listed, base: 'bases.example.com/words:1-1', packages: ['https://rpms.example.com/libc-1-1.x86_64.rpm']}]\n"
	write(t, s.path("components/listed/component.yaml"), listed)
	write(t, s.path("components/listed/listed.spec"), "Name: listed\nVersion: 1\nRelease: 1\nSummary: s\nLicense: MIT\nExclusiveArch: x86_64\n%description\n")
	release := []string{"--image", "--locked", bothArches}
	s.ok("lock", bothArches)
	s.build(release...)
	contains(t, s.ok("outdated"), "0 moved, 0 unknown")
	lock := read(t, s.path("caasrel.lock"))

	// An empty runner learns of newer packages on every architecture, and fetches neither a base's layer nor a package.
	upstream.ok("bump", "libc")
	publishRPMs(upstream)
	bases := regexp.MustCompile(`bases.example.com: (.*)`).FindStringSubmatch(read(t, s.path("caasrel.yaml")))[1]
	runner := newWorkspace(t, s.dir)
	cache := t.TempDir()
	runner.env = append(runner.env, "CAASREL_CACHE="+cache)
	contains(t, oneSpaced(runner.ok("outdated")), "3 moved, 0 unknown", "package libc (image listed) 1-1 1-2 listed",
		"package libc (image os aarch64) 1-1 1-2 app, os", "package libc (image os x86_64) 1-1 1-2 app, os")
	equal(t, "the runner's lock", read(t, runner.path("caasrel.lock")), lock)
	blobs, err := filepath.Glob(bases + "/blobs/sha256/*")
	must(t, err)
	cached := run(t, "find", cache, "-type", "f", "-not", "-path", "*/tree/*")
	for _, blob := range blobs {
		equal(t, "the base's blob is cached", strings.Contains(cached, filepath.Base(blob)[2:]), false)
	}

	// A repository that is down gives no all-clear.
	must(t, os.Rename(upstream.path("dist"), upstream.path("gone")))
	contains(t, oneSpaced(s.ok("outdated", "os")), "0 moved, 2 unknown", "1-1 unknown: could not be asked")
	must(t, os.Rename(upstream.path("gone"), upstream.path("dist")))

	// The base that listed shares with os moves. dnf chooses again for all that stand on it, so the lock stays whole.
	next := newWorkspace(t, "")
	write(t, next.path("words.spec"), read(t, upstream.path("components/words/words.spec")))
	write(t, next.path("component.yaml"), "images: [{name: words, files: [{src: words.spec, dst: /}]}]\n")
	next.build("--image", bothArches)
	s.edit("caasrel.yaml", bases, next.path("dist/oci"))
	contains(t, oneSpaced(s.ok("lock", "--update", "listed")), "moves for os too", "`caasrel bump app listed os`",
		"package libc (image os aarch64) 1-1 1-2 os", "package words (image app x86_64) (new) 1-1 app")
	contains(t, s.fails(append([]string{"build"}, release...)...), "caasrel bump os", "caasrel bump listed")
	s.ok("bump", "app", "listed", "os")
	s.build(release...)
}
