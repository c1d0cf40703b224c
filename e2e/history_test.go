//go:build e2e

package e2e

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/caasrel/caasrel/e2e/internal/rig"
)

// rival returns a workspace whose image has its own content under the shared version.
func rival(t *testing.T, content, registry string) *workspace {
	w := newWorkspace(t, testdata("small"))
	write(t, w.path("components/app/settings.txt"), content)
	w.pushTo(registry)
	return w
}

// beforeFirst is a proxy that calls hook before it passes on the first write to a tag with the prefix.
func beforeFirst(t *testing.T, registry, prefix string, hook func()) string {
	var once sync.Once
	next := rig.Forward(registry)
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method == http.MethodPut && strings.Contains(req.URL.Path, "/manifests/"+prefix) {
			once.Do(hook)
		}
		next.ServeHTTP(w, req)
	}))
}

func TestOfTwoRacingJobsAtMostOneSucceeds(t *testing.T) {
	t.Parallel()
	registry, _ := startRegistry(t)
	// The second job runs from start to end while the first waits at one of its writes.
	for name, c := range map[string]struct {
		pausedAt           string
		firstWins          bool
		whatTheLoserIsTold string
	}{
		"before-its-lease":      {"claim_", false, "already published with other content"},
		"before-its-index-tags": {"rpm_", true, "other content"},
	} {
		t.Run(name, func(t *testing.T) {
			second := rival(t, "second", registry+"/"+name)
			finished := make(chan outcome, 1)
			proxy := beforeFirst(t, registry, c.pausedAt, func() { finished <- execute(t, second.command("build")) })
			first := rival(t, "first", proxy+"/"+name)
			winner, loser := first, second
			won := execute(t, first.command("build"))
			lost := <-finished
			if !c.firstWins {
				winner, loser = loser, winner
				won, lost = lost, won
			}
			equal(t, "the winner's exit status", won.code, 0)
			equal(t, "the loser's exit status", lost.code, 1)
			contains(t, lost.stderr, c.whatTheLoserIsTold)
			winner.ok("verify", "dist", "--deep")
			rpms, _ := filepath.Glob(loser.path("dist/rpms/*"))
			equal(t, "the loser's files", len(rpms), 0)
		})
	}
}

func TestAClaimAloneStopsARival(t *testing.T) {
	t.Parallel()
	registry, _ := startRegistry(t)
	second := rival(t, "second", registry+"/dev")
	finished := make(chan outcome, 1)
	leased := false
	next := rig.Forward(registry)
	var mu sync.Mutex
	proxy := serve(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		mu.Lock()
		if leased && len(finished) == 0 {
			finished <- execute(t, second.command("build"))
		}
		leased = leased || req.Method == http.MethodPut && strings.Contains(req.URL.Path, "/manifests/claim_")
		mu.Unlock()
		next.ServeHTTP(w, req)
	}))
	rival(t, "first", proxy+"/dev").ok("build")
	contains(t, (<-finished).stderr, "another job is publishing")
}

// swapLayer points the tag at a manifest with the same configuration and another layer.
func swapLayer(t *testing.T, reference string) {
	t.Helper()
	tag, err := name.NewTag(reference)
	must(t, err)
	unmanaged, err := crane.Layer(map[string][]byte{"etc/app/settings.txt": []byte("unmanaged")})
	must(t, err)
	must(t, remote.WriteLayer(tag.Context(), unmanaged))
	manifest := decode[v1.Manifest](t, run(t, "crane", "manifest", reference))
	manifest.Layers[0].Digest, err = unmanaged.Digest()
	must(t, err)
	manifest.Layers[0].Size, err = unmanaged.Size()
	must(t, err)
	raw, err := json.Marshal(manifest)
	must(t, err)
	must(t, remote.Put(tag, &remote.Descriptor{Descriptor: v1.Descriptor{MediaType: manifest.MediaType}, Manifest: raw}))
}

func TestAForeignLayerIsNeverSigned(t *testing.T) {
	t.Parallel()
	registry, _ := startRegistry(t)
	w := rival(t, "ours", registry+"/dev")
	w.ok("build")
	image := registry + "/dev/app:1.0.0-1"
	swapLayer(t, image)
	contains(t, w.fails("build"), "already published with other content")

	// Where no record vouches for the tag, its layers are read.
	run(t, "crane", "copy", image, registry+"/other/app:1.0.0-1")
	w.pushTo(registry + "/other")
	contains(t, w.fails("build", "--out", "other"), "but not its content", "does not hold sha256:")
	equal(t, "the tags", run(t, "crane", "ls", registry+"/other/app"), "1.0.0-1\n")
}
