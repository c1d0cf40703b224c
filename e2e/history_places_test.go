//go:build e2e

package e2e

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/caasrel/caasrel/e2e/internal/rig"
)

// watchedRegistry is a real registry whose storage the test reads, behind a proxy that can kill its client.
type watchedRegistry struct {
	address, dir, storage string
	next                  http.Handler
	// busy is held for reading while the registry works on a request.
	busy   sync.RWMutex
	victim *os.Process
	// left counts down the requests that count towards the kill.
	left   atomic.Int64
	counts func(*http.Request) bool
}

func newWatchedRegistry(t *testing.T) *watchedRegistry {
	tool(t, "docker-registry")
	dir := t.TempDir()
	behind, stop, err := rig.StartRegistry(dir)
	must(t, err)
	t.Cleanup(stop)
	r := &watchedRegistry{dir: dir, storage: filepath.Join(dir, "data/docker/registry/v2/repositories"), next: rig.Forward(behind)}
	r.address = serve(t, r)
	return r
}

func (r *watchedRegistry) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	r.busy.RLock()
	defer r.busy.RUnlock()
	// The registry finishes what it began, so that nothing changes once the step is over.
	ctx, cancel := context.WithCancel(context.WithoutCancel(req.Context()))
	defer cancel()
	req = req.WithContext(ctx)
	if r.victim == nil || !r.counts(req) || r.left.Add(-1) != 0 {
		r.next.ServeHTTP(w, req)
		return
	}
	r.next.ServeHTTP(httptest.NewRecorder(), req)
	_ = r.victim.Kill()
	panic(http.ErrAbortHandler)
}

func anyRequest(*http.Request) bool { return true }

func changesManifest(req *http.Request) bool {
	return strings.Contains(req.URL.Path, "/manifests/") && (req.Method == http.MethodPut || req.Method == http.MethodDelete)
}

// runKilling runs a command, and kills it at one of the requests that count, or at none if that is 0.
func (r *watchedRegistry) runKilling(t *testing.T, cmd *exec.Cmd, request int, counts func(*http.Request) bool) outcome {
	var stdout, stderr strings.Builder
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	r.busy.Lock()
	err := cmd.Start()
	r.victim = cmd.Process
	r.counts = counts
	r.left.Store(int64(request))
	r.busy.Unlock()
	must(t, err)
	_ = cmd.Wait() // The exit code tells.
	r.busy.Lock()
	defer r.busy.Unlock()
	r.victim = nil
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// indexTags returns the folders of the index tags that start with a prefix.
func (r *watchedRegistry) indexTags(prefix string) (dirs []string) {
	links, _ := filepath.Glob(filepath.Join(r.storage, "caas", indexRepository, "_manifests/tags", prefix+"*/current/link"))
	for _, link := range links {
		dirs = append(dirs, filepath.Dir(filepath.Dir(link)))
	}
	return dirs
}

func (r *watchedRegistry) releaseNames() (names []string) {
	for _, dir := range r.indexTags("release_") {
		names = append(names, strings.TrimPrefix(filepath.Base(dir), "release_"))
	}
	return names
}

func (r *watchedRegistry) blobCount() int {
	blobs, _ := filepath.Glob(filepath.Join(r.storage, "../blobs/sha256/*/*/data"))
	return len(blobs)
}

// agePruneLeases dates them back by an hour, so that the next job need not wait for a killed prune.
func (r *watchedRegistry) agePruneLeases(t *testing.T) {
	for _, dir := range r.indexTags("prune_") {
		made, id, _ := strings.Cut(strings.TrimPrefix(filepath.Base(dir), "prune_"), "_")
		seconds, err := strconv.ParseInt(made, 10, 64)
		must(t, err)
		must(t, os.Rename(dir, filepath.Join(filepath.Dir(dir), fmt.Sprint("prune_", seconds-3600, "_", id))))
	}
}

// contents returns the digest of each file below a folder.
func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if os.IsNotExist(err) {
			return nil
		}
		if err == nil && entry.Type().IsRegular() {
			files[path] = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(read(t, path))))
		}
		return err
	}))
	return files
}

// fixedName matches the storage of the tags that may never move: all but cosign's, which gain signatures.
var fixedName = regexp.MustCompile(`/_manifests/tags/([^/]+)/current/link$`)

func isFixedTag(path string) bool {
	tag := fixedName.FindStringSubmatch(path)
	return tag != nil && !strings.HasPrefix(tag[1], "sha256-")
}

// prunable matches the storage of the tags that a prune may delete. No index tag that guards a name is among them.
var prunable = regexp.MustCompile(`/caas/app/|/tags/(build|claim|prune|base|file)_`)

func changedFiles(before, after map[string]string) (paths []string) {
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if before[path] != after[path] {
			paths = append(paths, path)
		}
	}
	return paths
}

var (
	primaryLocation = regexp.MustCompile(`href="(repodata/[^"]*primary[^"]*)"`)
	listedPackage   = regexp.MustCompile(`(?s)pkgid="YES">(\w+)<.*?<location href="([^"]+)"`)
)

// listedRPMs returns the digest of each RPM that an output folder's yum index lists.
func listedRPMs(t *testing.T, dir string) map[string]string {
	listed := map[string]string{}
	index, err := os.ReadFile(dir + "/rpms/repodata/repomd.xml")
	if os.IsNotExist(err) {
		return listed
	}
	must(t, err)
	primary := run(t, "gzip", "-dc", dir+"/rpms/"+primaryLocation.FindStringSubmatch(string(index))[1])
	for _, found := range listedPackage.FindAllStringSubmatch(primary, -1) {
		listed["rpms/"+found[2]] = "sha256:" + found[1]
	}
	if len(listed) == 0 {
		t.Fatalf("the index lists nothing:\n%s", primary)
	}
	return listed
}
