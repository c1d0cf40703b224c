//go:build e2e

package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"time"

	"github.com/google/go-containerregistry/pkg/crane"

	"github.com/caasrel/caasrel/e2e/internal/rig"
)

// withLargeFile gives the small component a file that gets its own layer and payload chunk.
func withLargeFile(t *testing.T) *workspace {
	w := newWorkspace(t, testdata("small"))
	w.env = append(w.env, "CAASREL_CACHE="+w.path("cache"))
	write(t, w.path("components/app/settings.txt"), strings.Repeat("level: info\n", 200_000))
	return w
}

func TestAChangeWithTheSameSizeAndTimeIsNoticed(t *testing.T) {
	t.Parallel()
	w := withLargeFile(t)
	file, then := w.path("components/app/settings.txt"), time.Now().Add(-time.Hour)
	must(t, os.Chtimes(file, then, then))
	w.build()
	before := w.build()
	w.edit("components/app/settings.txt", "info", "warn")
	must(t, os.Chtimes(file, then, then))
	after := w.build()
	if before.RPMs()[0].Digest == after.RPMs()[0].Digest || before.Images()[0].Digest == after.Images()[0].Digest {
		t.Error("the change went unnoticed")
	}
	equal(t, "--no-cache", digests(w.build("--no-cache")), digests(after))
}

func TestADamagedCacheIsNeverPublished(t *testing.T) {
	t.Parallel()
	w := withLargeFile(t)
	want := digests(w.build())
	for _, kind := range []string{"blobs", "results"} {
		entries, _ := filepath.Glob(w.path("cache/" + kind + "/*"))
		for _, entry := range entries {
			info, err := os.Stat(entry)
			must(t, err)
			data := []byte(read(t, entry))
			data[len(data)/2] ^= 1
			write(t, entry, string(data))
			must(t, os.Chtimes(entry, info.ModTime(), info.ModTime()))
		}
		must(t, os.RemoveAll(w.path("dist")))
		registry, _ := startRegistry(t)
		w.pushTo(registry)
		equal(t, "after damage to "+kind, digests(w.build()), want)
		run(t, "crane", "validate", "--remote", registry+"/app:1.0.0-1")
		run(t, "rpm", "-K", w.path("dist/"+w.build().RPMs()[0].File))
	}
	contains(t, w.ok("cache", "prune", "--older-than", "1h"), "Removed 0 B")
	contains(t, w.ok("cache", "prune"), "holds 0 B in 0 files")
}

func TestABaseLayerIsPulledOnceAndNotForAReusedImage(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, testdata("small"))
	behind, _ := startRegistry(t)
	var mu sync.Mutex
	var pulled []string
	registry := serve(t, http.HandlerFunc(func(out http.ResponseWriter, req *http.Request) {
		if mu.Lock(); req.Method == http.MethodGet {
			pulled = append(pulled, req.URL.Path)
		}
		mu.Unlock()
		rig.Forward(behind).ServeHTTP(out, req)
	}))
	base, err := rig.Image(runtime.GOARCH, map[string][]byte{"base": []byte("from the base")})
	must(t, err)
	must(t, crane.Push(base, behind+"/base:1"))
	manifest, err := base.Manifest()
	must(t, err)
	w.edit("components/app/component.yaml", "    files:", "    base: "+registry+"/base:1\n    files:")
	w.pushTo(registry)
	for _, args := range [][]string{nil, {"--rebuild"}, {"--no-cache"}} {
		w.build(args...)
		mu.Lock()
		if n := strings.Count(strings.Join(pulled, " "), manifest.Layers[0].Digest.Hex); n != 1 {
			t.Errorf("after a build with %v, the base layer has been pulled %d times", args, n)
		}
		mu.Unlock()
	}
	contains(t, run(t, "crane", "export", behind+"/app:1.0.0-1", "-"), "from the base", "level: info")
}

func TestACompilersVariablesAreInTheCacheKey(t *testing.T) {
	t.Parallel()
	w := withLargeFile(t)
	write(t, w.path("components/app/configure"), `echo "$CFLAGS" >settings.txt`)
	w.edit("components/app/app.spec", "%install", "%build\nsh configure\n%install")
	before := w.build("--rpm")
	w.env = append(w.env, "CFLAGS=-O3")
	if w.build("--rpm").RPMs()[0].Digest == before.RPMs()[0].Digest {
		t.Error("the RPM came from the cache")
	}
}

func TestALargeSourceAsADocumentIsPackedWhole(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, testdata("small"))
	write(t, w.path("components/app/manual.txt"), strings.Repeat("x", 9<<20))
	w.edit("components/app/app.spec", "%description", "Source1: manual.txt\n%description")
	w.edit("components/app/app.spec", "%files", "%files\n%doc %{SOURCE1}")
	contains(t, run(t, "rpm", "-qp", "--dump", w.path("dist/"+w.build("--rpm").RPMs()[0].File)), "/manual.txt 9437184 ")
}
