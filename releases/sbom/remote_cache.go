package sbom

import (
	"context"

	"github.com/caasrel/caasrel/internal/elfarch"
	"github.com/caasrel/caasrel/internal/executable"
	"github.com/caasrel/caasrel/internal/store"
)

// description is all that an image's checks and its SBOM need of a large file, so it saves a download.
type description struct {
	Size  int64
	Head  []byte
	Facts Facts
}

func factsKey(digest string) store.Key { return store.KeyOf("facts", SchemaVersion, digest) }

func descriptionKey(digest string) store.RemoteKey {
	// A lock has no sizes, so any file counts as large until its description is found.
	return store.RemoteKey{File: store.Blob{Digest: digest, Size: store.LargeFile}, Key: store.KeyOf("description", SchemaVersion, digest)}
}

// CacheDescription describes a large file, so that the next version of its image need not fetch it.
func CacheDescription(cache *store.Store, f store.File) error {
	if f.Size < store.LargeFile || cache.Remote == (store.NoRemote{}) {
		return nil
	}
	facts, err := Inspect(cache, f)
	if err != nil {
		return err
	}
	cache.Remote.Put(descriptionKey(f.Digest), description{f.Size, f.Head(elfarch.HeadSize), facts}, store.Blob{})
	if !f.IsLazy() {
		_, err = executable.Of(cache, f)
	}
	return err
}

// Described returns a lazy file for a digest that the remote cache describes. Inspect then knows it too.
func Described(ctx context.Context, cache *store.Store, digest string, fetch func(context.Context) (store.File, error)) (store.File, bool) {
	var known description
	if _, ok := cache.Remote.Get(ctx, descriptionKey(digest), &known); !ok {
		return store.File{}, false
	}
	cache.PutResult(factsKey(digest), known.Facts)
	return store.Lazy(ctx, store.Blob{Digest: digest, Size: known.Size}, known.Head, fetch), true
}
