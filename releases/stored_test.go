package releases

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
)

// behind returns the registry as seen through a handler, which reports whether it has answered a request itself.
func behind(t *testing.T, registry *images.Store, handle func(http.ResponseWriter, *http.Request) bool) *images.Store {
	t.Helper()
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: images.Host(registry.Address())})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if !handle(w, req) {
			proxy.ServeHTTP(w, req)
		}
	}))
	t.Cleanup(server.Close)
	front, err := images.Registry(server.Listener.Addr().String()+"/caas", images.Network{})
	must(t, err)
	return front
}

// withComponents returns a release of the components c0, c1 and so on, each at its release.
func withComponents(name string, releases []int) *Draft {
	draft := NewDraft(&Record{Version: FormatVersion, Name: name})
	for i, release := range releases {
		c := Component{Name: fmt.Sprint("c", i), Package: fmt.Sprint("c", i), Version: "1", Release: fmt.Sprint(release)}
		content := oci.InMemory("", []byte(c.Name+c.Release))
		rpm := RPM{Name: c.Name, Arch: "noarch", File: fmt.Sprintf("rpms/%s-1-%d.noarch.rpm", c.Name, release)}
		rpm.Blob = store.Blob{Digest: content.Digest.String(), Size: content.Size}
		c.RPMs = []RPM{rpm}
		c.Builds = []Build{{Arch: "amd64", Release: c.Release, Inputs: rpm.Digest, InputsV2: rpm.Digest, RPMs: []string{rpm.FileName()}}}
		draft.Record.Components = append(draft.Record.Components, c)
		draft.Files[rpm.File] = []images.Blob{content}
	}
	return draft
}

func TestNoManifestHasOverAHundredReferences(t *testing.T) {
	draft := withComponents("r1", make([]int, 3))
	file := draft.Record.Components[0].RPMs[0].File
	for i := range 250 {
		draft.Files[file] = append(draft.Files[file], oci.InMemory("", fmt.Append(nil, "chunk ", i)))
	}
	registry := newRegistry(t)
	must(t, push(t, registry, nil, draft))
	listed := map[string]bool{}
	for tag := range strings.FieldsSeq(tagsOf(t, registry)) {
		manifest, _, err := registry.Peek(t.Context(), IndexRepository, tag)
		must(t, err)
		if references := len(manifest.Layers) + 1; references > 100 {
			t.Errorf("%s has %d references", tag, references)
		}
		for _, layer := range manifest.Layers {
			listed[layer.Digest.String()] = true
		}
	}
	for _, blob := range draft.storedFiles(draft.Record.AllRPMs()) {
		if !listed[blob.Digest.String()] {
			t.Errorf("no tagged manifest lists %s, so a garbage collection would take it", blob.Digest)
		}
	}
}

func TestVersionsOfManyAgesAreFoundInFewRecords(t *testing.T) {
	registry := newRegistry(t)
	key := newKey(t)
	releases := make([]int, 12)
	var last *Draft
	for i := range releases {
		releases[i]++
		last = withComponents(fmt.Sprint("r", i), releases)
		last.Record.Commit = &Commit{ID: fmt.Sprint(i), Date: fmt.Sprintf("2027-%02d-01T00:00:00Z", i+1)}
		must(t, push(t, registry, key, last))
	}
	var wanted Wanted
	for _, c := range last.Record.Components {
		wanted.Builds = append(wanted.Builds, Query{Component: c, Build: c.Builds[0]})
	}
	for trusted, wantReads := range map[bool]int64{true: recordsAtOnce, false: int64(len(releases))} {
		var reads atomic.Int64
		history := &History{Registry: behind(t, registry, func(_ http.ResponseWriter, req *http.Request) bool {
			if strings.Contains(req.URL.Path, "/blobs/") {
				reads.Add(1)
			}
			return false
		})}
		must(t, history.ReadAhead(t.Context(), wanted, func(*Release) bool { return trusted }))
		for i, q := range wanted.Builds {
			found, err := history.FindBuild(t.Context(), q)
			must(t, err)
			if len(found) == 0 || !trusted && found[0].Release.Name != fmt.Sprint("r", i) {
				t.Errorf("trusted %v: %s was found in %v", trusted, q.Component.Name, found)
			}
			q.Build.InputsV2 = "other"
			_, err = history.FindBuild(t.Context(), q)
			wantConflict(t, err, "already stands")
		}
		if reads.Load() != wantReads {
			t.Errorf("trusted %v: %d records were read, want %d", trusted, reads.Load(), wantReads)
		}
	}
}

func TestOnlyItsOwnBuildPutsBackALostRecord(t *testing.T) {
	key := newKey(t)
	var lost atomic.Value
	lost.Store("nothing")
	registry := behind(t, newRegistry(t), func(w http.ResponseWriter, req *http.Request) bool {
		digest := lost.Load().(string)
		if req.URL.Query().Get("digest") == digest {
			lost.Store("nothing")
		}
		if strings.HasSuffix(req.URL.Path, digest) {
			w.WriteHeader(http.StatusNotFound)
			return true
		}
		return false
	})
	publish := func(draft *Draft) error {
		fresh, err := images.Registry(registry.Address(), images.Network{})
		must(t, err)
		return push(t, fresh, key, draft)
	}
	first := draftOf("r1", "1", "first")
	must(t, publish(first))
	lost.Store(store.Digest(first.Record.encode()))
	for _, other := range []*Draft{draftOf("r2", "1", "first"), draftOf("r1", "1", "second")} {
		if err := publish(other); !strings.Contains(problem.HintOf(err), "run the build of release r1 again") {
			t.Errorf("got %v", err)
		}
	}
	must(t, publish(draftOf("r1", "1", "first")))
	restored, err := Open(t.Context(), Scheme+registry.Address()+":r1", Options{})
	must(t, err)
	must(t, restored.Verify(t.Context(), Trust{Keys: []*images.PublicKey{key.PublicKey}}, false).Err())
}
