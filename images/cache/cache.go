// Package cache is the remote cache: it keeps in a registry what builds made of large
// files, so that an empty runner need not fetch or compress them again. A release writes
// its new entries as one signed manifest, a page, with a tag for each file that they are about.
package cache

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"sync"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/once"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/store"
)

// maxPages bounds the requests for one file. An entry that does not fit is not cached.
const maxPages = 16

// Remote implements store.Remote.
type Remote struct {
	Registry *images.Store
	// Repository has the pages.
	Repository string
	// Trusted returns the keys whose pages count. It is called only if there is a page.
	Trusted func() ([]*images.PublicKey, error)

	byTag, byDigest once.Map[string, page]
	// seen has each entry of the pages that were read, by its key. A page is about many files, so this spares most tags.
	seen sync.Map
	// lost has the entryID of each entry whose blob has left the registry, so that Draft replaces it.
	lost sync.Map

	mu      sync.Mutex
	entries map[store.RemoteKey]pendingEntry
}

type entryID struct {
	key        store.Key
	repository string
}

// pendingEntry is a result that this build used, and that its release may store.
type pendingEntry struct {
	result any
	made   store.Blob
}

// pageTag names a file's pages from 1 on. A tag never moves, so later entries go on the next page.
func pageTag(file string, number int) string {
	return fmt.Sprintf("file_%s_%d", store.Hex(file), number)
}

// page returns nil if the tag is free.
func (r *Remote) page(ctx context.Context, tag string) (page, error) {
	return r.byTag.Get(tag, func() (page, error) {
		artifact, annotations, err := r.Registry.Peek(ctx, r.Repository, tag)
		if artifact == nil || err != nil {
			return nil, err
		}
		return r.byDigest.Get(artifact.Digest(), func() (page, error) {
			read, err := r.readPage(ctx, artifact, annotations[signatureAnnotation])
			for key, e := range read {
				r.seen.Store(key, e)
			}
			return read, err
		})
	})
}

// Prefetch reads the first page of each file.
func (r *Remote) Prefetch(ctx context.Context, digests []string) {
	_ = parallel.EachRequest(ctx, digests, func(ctx context.Context, digest string) error {
		_, _ = r.page(ctx, pageTag(digest, 1)) // A failure is a miss.
		return nil
	})
}

// entriesFor yields the entries under a key: one that was seen, and then those of the file's pages.
func (r *Remote) entriesFor(ctx context.Context, key store.RemoteKey) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		if e, ok := r.seen.Load(key.Key); ok && !yield(e.(entry)) {
			return
		}
		for number := 1; number <= maxPages; number++ {
			found, err := r.page(ctx, pageTag(key.File.Digest, number))
			if found == nil || err != nil {
				return
			}
			if e, known := found[key.Key]; known && !yield(e) {
				return
			}
		}
	}
}

// Get reads the file's pages until one has the key.
func (r *Remote) Get(ctx context.Context, key store.RemoteKey, result any) (store.RemoteBlob, bool) {
	if key.File.Size < store.LargeFile {
		return store.RemoteBlob{}, false
	}
	for e := range r.entriesFor(ctx, key) {
		if e.Repository == "" {
			return store.RemoteBlob{}, json.Unmarshal(e.Result, result) == nil
		}
		blob := r.Registry.Blob(e.Repository, e.Blob.Digest, e.Blob.Size)
		if present, _ := r.Registry.HasBlobs(ctx, e.Repository, []images.Blob{blob}); present {
			return store.RemoteBlob{Blob: e.Blob, MountSource: blob.MountSource, Open: blob.Open}, json.Unmarshal(e.Result, result) == nil
		}
		r.lost.Store(entryID{key.Key, e.Repository}, true)
	}
	return store.RemoteBlob{}, false
}

// Put holds a result in memory until Draft, because only a signed release writes entries.
func (r *Remote) Put(key store.RemoteKey, result any, made store.Blob) {
	if key.File.Size < store.LargeFile {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.entries == nil {
		r.entries = map[store.RemoteKey]pendingEntry{}
	}
	r.entries[key] = pendingEntry{result, made}
}
