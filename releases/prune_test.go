package releases

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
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

func TestPruneMovesIndexTagsOffAManifestThatHoldsRPMs(t *testing.T) {
	registry, key := newRegistry(t), newKey(t)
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

	result := pruneTo(t, registry, key, "r2")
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
