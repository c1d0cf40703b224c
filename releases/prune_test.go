package releases

import (
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/store"
)

func pruneTo(t *testing.T, registry *images.Store, key *images.Key, keep string) *Pruning {
	t.Helper()
	registry.Forget()
	result, err := Prune(t.Context(), registry, PruneOptions{Keep: []string{keep}, Trust: Trust{Keys: []*images.PublicKey{key.PublicKey}}})
	must(t, err)
	return result
}

func isHeld(t *testing.T, registry *images.Store, draft *Draft) bool {
	t.Helper()
	manifests, err := draft.buildManifests()
	must(t, err)
	return strings.Contains(tagsOf(t, registry), buildTag(manifests[0]))
}

func TestPruneSparesWhatIsNotItsToDelete(t *testing.T) {
	registry, key := newRegistry(t), newKey(t)
	old, foreign, leased, kept := draftOf("r1", "1", "a"), draftOf("r2", "2", "b"), draftOf("r3", "3", "c"), draftOf("r4", "4", "d")
	for _, draft := range []*Draft{old, leased, kept} {
		must(t, push(t, registry, key, draft))
	}
	must(t, push(t, registry, newKey(t), foreign))
	record, _, err := registry.Peek(t.Context(), IndexRepository, releaseTag("r3"))
	must(t, err)
	must(t, registry.Tag(t.Context(), IndexRepository, leaseName(leasePrefix, "other"), record))

	result := pruneTo(t, registry, key, "r4")
	if !slices.Equal(result.Pruned, []string{"r1"}) || len(result.Left) != 2 || result.Leases != 4 {
		t.Errorf("got %+v", result)
	}
	for draft, want := range map[*Draft]bool{old: false, foreign: true, leased: true, kept: true} {
		if isHeld(t, registry, draft) != want {
			t.Errorf("the RPM of %s is held: %v", draft.Record.Name, !want)
		}
	}
}

// pushFat stores the release r1 as 716c138 did, and then a later one.
func pushFat(t *testing.T, registry *images.Store, key *images.Key) *images.Artifact {
	t.Helper()
	old := draftOf("r1", "1", "a")
	old.Record.Registry = registry.Address()
	must(t, old.sign(key))
	slim, err := old.artifact()
	must(t, err)
	manifest, err := oci.ParseManifest(slim.Manifest)
	must(t, err)
	fat, err := oci.NewArtifact(append(slim.Layers, old.storedFiles(old.Record.AllRPMs())...), manifest.Annotations)
	must(t, err)
	must(t, registry.Put(t.Context(), IndexRepository, fat))
	for _, n := range old.Record.names() {
		must(t, registry.Tag(t.Context(), IndexRepository, n.indexTag, fat))
	}
	must(t, push(t, registry, key, draftOf("r2", "2", "b")))
	return fat
}

// behindRefusals returns the registry behind a proxy that answers with the status that refuse gives, unless that is 0.
func behindRefusals(t *testing.T, registry *images.Store, refuse func(req *http.Request, reference string) int) *images.Store {
	t.Helper()
	return behind(t, registry, func(w http.ResponseWriter, req *http.Request) bool {
		_, reference, ok := strings.Cut(req.URL.Path, "/manifests/")
		if !ok {
			return false
		}
		status := refuse(req, reference)
		if status != 0 {
			w.WriteHeader(status)
		}
		return status != 0
	})
}

func TestPruneLeavesAManifestWhoseIndexTagsCannotMove(t *testing.T) {
	registry, key := newRegistry(t), newKey(t)
	fat := pushFat(t, registry, key)
	immutable := behindRefusals(t, registry, func(req *http.Request, reference string) int {
		if exists, _ := registry.HasTag(req.Context(), IndexRepository, reference); exists && req.Method == http.MethodPut && !strings.Contains(reference, ":") {
			return http.StatusConflict
		}
		return 0
	})
	result := pruneTo(t, immutable, key, "r2")
	if len(result.Deleted) != 0 || len(result.Left) != 1 || result.Leases == 0 {
		t.Errorf("got %+v", result)
	}
	if current, err := registry.Resolve(t.Context(), IndexRepository, releaseTag("r1")); current != fat.Digest() {
		t.Errorf("the name leads to %q: %v", current, err)
	}
}

func TestPruneDeletesBuildManifestsThatCannotBeRead(t *testing.T) {
	registry, key := newRegistry(t), newKey(t)
	old, kept := draftOf("r1", "1", "a"), draftOf("r2", "2", "b")
	must(t, push(t, registry, key, old))
	must(t, push(t, registry, key, kept))
	signedOnly := behindRefusals(t, registry, func(req *http.Request, reference string) int {
		unsigned := strings.HasPrefix(reference, buildPrefix) || strings.HasPrefix(reference, "prune")
		if exists, _ := registry.HasTag(req.Context(), IndexRepository, reference); exists && unsigned && req.Method == http.MethodGet {
			return http.StatusPreconditionFailed
		}
		return 0
	})
	manifests, err := old.buildManifests()
	must(t, err)
	if result := pruneTo(t, signedOnly, key, "r2"); len(result.Deleted) != 1 || result.Deleted[0].Digest != manifests[0].Digest() {
		t.Errorf("got %+v", result)
	}
	if result := pruneTo(t, signedOnly, key, "r2"); len(result.Pruned) != 0 || !isHeld(t, registry, kept) {
		t.Errorf("the second time: got %+v", result)
	}
}

func TestPruneKeepsTheBuildRootsOfKeptReleases(t *testing.T) {
	registry, key := newRegistry(t), newKey(t)
	var copies [][]string
	for i, root := range []string{"old", "new", "new"} {
		number := strconv.Itoa(i + 1)
		draft := draftOf("r"+number, number, number)
		image, rpm := store.Digest([]byte(root)), store.Digest([]byte(root+".rpm"))
		draft.Record.Components[0].Sources = map[string]string{"root:9": image, "https://example.invalid/gcc.rpm": rpm}
		copies = append(copies, []string{RootCopyKey(image, "amd64"), rpm})
		for _, digest := range copies[i] {
			draft.Bases = append(draft.Bases, Base{Digest: digest, Image: IndexRepository, Documents: []images.Blob{oci.InMemory("", []byte(digest))}})
		}
		must(t, push(t, registry, key, draft))
	}
	pruneTo(t, registry, key, "r3")
	for i, digests := range copies {
		for _, digest := range digests {
			if kept := strings.Contains(tagsOf(t, registry), baseTag(digest)); kept != (i > 0) {
				t.Errorf("a copy for r%d is kept: %v", i+1, kept)
			}
		}
	}
}

func TestPruneMovesIndexTagsOffAManifestThatHoldsRPMs(t *testing.T) {
	registry, key := newRegistry(t), newKey(t)
	fat := pushFat(t, registry, key)
	registry.Forget()
	dry, err := Prune(t.Context(), registry, PruneOptions{Keep: []string{"r2"}, Trust: Trust{Keys: []*images.PublicKey{key.PublicKey}}, DryRun: true})
	must(t, err)
	result := pruneTo(t, registry, key, "r2")
	if !reflect.DeepEqual(dry.Deleted, result.Deleted) {
		t.Errorf("the dry run lists %+v, and the prune deleted %+v", dry.Deleted, result.Deleted)
	}
	if len(result.Deleted) != 1 || result.Deleted[0].Digest != fat.Digest() || result.Bytes != int64(len(fat.Manifest)+len("a")) {
		t.Errorf("got %+v", result)
	}
	wantConflict(t, push(t, registry, key, draftOf("r3", "1", "other")), "app 1-1 already stands")
	wantConflict(t, push(t, registry, key, draftOf("r1", "3", "other")), "release r1 is recorded already")
}

func TestAKilledPruneIsWaitedForOnlyOnce(t *testing.T) {
	registry := newRegistry(t)
	artifact, err := putPlaceholder(t.Context(), registry, "test")
	must(t, err)
	must(t, registry.Tag(t.Context(), IndexRepository, leaseName(prunePrefix, "killed"), artifact))
	tags := func() []string { return strings.Fields(tagsOf(t, registry)) }
	watch := newPruneWatch(registry, time.Now())
	watch.silence = time.Millisecond
	if err := watch.check(tags()); !errors.Is(err, errPruneRan) {
		t.Fatalf("got %v", err)
	}
	must(t, watch.await(t.Context()))
	must(t, watch.check(tags()))
	if !pruneRuns(tags())["killed"].ended {
		t.Errorf("the lease is still open: %s", tags())
	}
	must(t, newPruneWatch(registry, time.Now().Add(time.Hour)).check(tags()))
}

func TestALongPruneIsWaitedFor(t *testing.T) {
	renewed := func(ago time.Duration) string {
		return fmt.Sprintf("%s%d_long", prunePrefix, time.Now().Add(-ago).Unix())
	}
	if pruneRuns([]string{renewed(time.Hour), renewed(0)})["long"].ended {
		t.Error("a prune that has just renewed its lease counts as ended")
	}
	if !pruneRuns([]string{renewed(2 * time.Hour), renewed(time.Hour)})["long"].ended {
		t.Error("a prune that has been silent for an hour counts as running")
	}
}

func TestPruneSparesThePartsOfAHotfix(t *testing.T) {
	registry, key := newRegistry(t), newKey(t)
	part, ofPruned, abandoned := draftOf("", "1.2", "d"), draftOf("", "2.1", "e"), draftOf("", "1.1", "f")
	for _, draft := range []*Draft{draftOf("kept1", "1", "a"), draftOf("old", "2", "b"), draftOf("kept3", "3", "c"), abandoned} {
		must(t, push(t, registry, key, draft))
	}
	// That leaves the abandoned part with no recent lease.
	for tag := range strings.FieldsSeq(tagsOf(t, registry)) {
		if isLease(tag) {
			must(t, registry.Delete(t.Context(), IndexRepository, tag))
		}
	}
	must(t, push(t, registry, key, part))
	must(t, push(t, registry, key, ofPruned))
	for range 2 {
		pruneTo(t, registry, key, "kept*")
		for draft, want := range map[*Draft]bool{part: true, ofPruned: false, abandoned: false} {
			if isHeld(t, registry, draft) != want {
				t.Errorf("%s is held: %v", draft.Record.Components[0].EVR(), !want)
			}
		}
	}
}

func TestKeepLastKeepsTheLatest(t *testing.T) {
	registry, key := newRegistry(t), newKey(t)
	// A candidate shares its release's commit, and a release that was built outside git has none.
	for name, day := range map[string]string{"1": "", "2": "02", "3-rc1": "03", "3": "03", "4": ""} {
		draft := draftOf(name, name[:1], name[:1])
		if day != "" {
			draft.Record.Commit = &Commit{ID: strings.Repeat(day, 20), Date: "2027-01-" + day + "T00:00:00Z"}
		}
		must(t, push(t, registry, key, draft))
	}
	result, err := Prune(t.Context(), registry, PruneOptions{KeepLast: 1, Trust: Trust{Keys: []*images.PublicKey{key.PublicKey}}})
	must(t, err)
	if !slices.Equal(result.Pruned, []string{"1", "2", "3-rc1"}) {
		t.Errorf("got %+v", result)
	}
}
