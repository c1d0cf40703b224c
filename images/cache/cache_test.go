package cache

import (
	"io"
	"slices"
	"testing"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/store"
)

var largeFile = store.Blob{Digest: store.Digest([]byte("large")), Size: store.LargeFile}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func keyOf(file store.Blob, kind string) store.RemoteKey {
	return store.RemoteKey{File: file, Key: store.KeyOf(kind, file.Digest)}
}

// team is a registry and the key that signs its releases.
type team struct {
	t        *testing.T
	registry *images.Store
	key      *images.Key
}

func newTeam(t *testing.T) team {
	address, stop, err := images.Serve(t.TempDir())
	must(t, err)
	t.Cleanup(stop)
	registry, err := images.Registry(address, images.Network{})
	must(t, err)
	key, err := images.ThrowawayKey()
	must(t, err)
	return team{t, registry, key}
}

// runner returns the remote cache as a new machine sees it.
func (team team) runner() *Remote {
	trusted := func() ([]*images.PublicKey, error) { return []*images.PublicKey{team.key.PublicKey}, nil }
	return &Remote{Registry: team.registry, Repository: "cache", Trusted: trusted}
}

// release stores a runner's new entries, and reports whether it had any.
func (team team) release(runner *Remote, key *images.Key, repositories map[string]string) bool {
	ctx := team.t.Context()
	draft, err := runner.Draft(ctx, key, repositories)
	must(team.t, err)
	if draft == nil {
		return false
	}
	must(team.t, team.registry.Put(ctx, "cache", draft.Artifact))
	must(team.t, draft.Tag(ctx))
	return true
}

func TestLaterEntriesGoUnderTheNextTag(t *testing.T) {
	team := newTeam(t)
	kinds := []string{"version", "flags"}
	for _, kind := range kinds {
		runner := team.runner()
		runner.Put(keyOf(largeFile, kind), kind+" answer", store.Blob{})
		team.release(runner, team.key, nil)
	}
	for _, kind := range kinds {
		var got string
		if _, ok := team.runner().Get(t.Context(), keyOf(largeFile, kind), &got); !ok || got != kind+" answer" {
			t.Errorf("%s: got %q, %v", kind, got, ok)
		}
	}
	tags, err := team.registry.Tags(t.Context(), "cache")
	must(t, err)
	prefix := "file_" + store.Hex(largeFile.Digest)
	if want := []string{prefix + "_1", prefix + "_2"}; !slices.Equal(tags, want) {
		t.Errorf("the tags are %v, not %v", tags, want)
	}
}

func TestOnlyWhatIsNewAndLargeIsStored(t *testing.T) {
	team := newTeam(t)
	first := team.runner()
	first.Put(keyOf(largeFile, "version"), "1.0", store.Blob{})
	if !team.release(first, team.key, nil) {
		t.Fatal("a new entry was not stored")
	}
	second := team.runner()
	second.Put(keyOf(largeFile, "version"), "1.0", store.Blob{})
	second.Put(keyOf(store.Blob{Digest: store.Digest(nil), Size: store.LargeFile - 1}, "version"), "small", store.Blob{})
	second.Put(keyOf(largeFile, "layer"), "of a blob that the release lacks", store.Blob{Digest: store.Digest(nil)})
	if team.release(second, team.key, nil) {
		t.Error("a page was written with nothing to keep")
	}
}

func TestAStrangersEntryIsAMiss(t *testing.T) {
	team := newTeam(t)
	stranger, err := images.ThrowawayKey()
	must(t, err)
	runner := team.runner()
	runner.Put(keyOf(largeFile, "version"), "forged", store.Blob{})
	team.release(runner, stranger, nil)
	var got string
	if _, ok := team.runner().Get(t.Context(), keyOf(largeFile, "version"), &got); ok {
		t.Errorf("got %q", got)
	}
}

func TestAnEntryCountsOnlyWhileItsBlobIsThere(t *testing.T) {
	team := newTeam(t)
	layer := oci.InMemory("", []byte("compressed"))
	made := store.Blob{Digest: layer.Digest.String(), Size: layer.Size}
	key := keyOf(largeFile, "layer")
	runner := team.runner()
	runner.Put(key, "diff ID", made)
	team.release(runner, team.key, map[string]string{made.Digest: "app"})
	if _, ok := team.runner().Get(t.Context(), key, new(string)); ok {
		t.Error("an entry counted without its blob")
	}

	image, err := oci.NewArtifact([]images.Blob{layer}, nil)
	must(t, err)
	must(t, team.registry.Put(t.Context(), "app", image))
	found, ok := team.runner().Get(t.Context(), key, new(string))
	if !ok || found.MountSource != team.registry.Repository("app") {
		t.Fatalf("got %+v, %v", found, ok)
	}
	content, err := found.Open(t.Context())
	must(t, err)
	defer content.Close()
	must(t, store.CopyVerified(io.Discard, content, made))
}

func TestTheFirstOfTwoJobsKeepsAPagesTag(t *testing.T) {
	team := newTeam(t)
	key := keyOf(largeFile, "version")
	slow := team.runner()
	slow.Put(key, "slow", store.Blob{})
	draft, err := slow.Draft(t.Context(), team.key, nil)
	must(t, err)
	fast := team.runner()
	fast.Put(key, "fast", store.Blob{})
	team.release(fast, team.key, nil)

	must(t, team.registry.Put(t.Context(), "cache", draft.Artifact))
	must(t, draft.Tag(t.Context()))
	var got string
	if _, ok := team.runner().Get(t.Context(), key, &got); !ok || got != "fast" {
		t.Errorf("got %q, %v", got, ok)
	}
}
