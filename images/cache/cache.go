// Package cache keeps notes of large files in a registry. A release writes
// what is new as one signed page, with a tag for each file that the page is about.
package cache

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/notes"
	"github.com/caasrel/caasrel/internal/once"
	"github.com/caasrel/caasrel/internal/store"
)

// maxPages bounds the requests for one file. What does not fit is worked out on each machine.
const maxPages = 16

// Remote implements notes.Book.
type Remote struct {
	Registry *images.Store
	// Repository has the pages.
	Repository string
	// Trusted returns the keys whose pages count. It is called only if there is a page.
	Trusted func() ([]*images.PublicKey, error)

	byTag, byDigest once.Map[string, page]
	// lost has the notes whose blobs have left the registry, as noteID.
	lost sync.Map

	mu    sync.Mutex
	added map[notes.Topic]offer
}

type entryID struct {
	key        store.Key
	repository string
}

// offer is a result that this build used.
type offer struct {
	result any
	made   store.Blob
}

// pageTag names a file's pages from 1 on. A tag never moves, so what is learnt later goes under the next.
func pageTag(file string, number int) string {
	return fmt.Sprintf("file_%s_%d", store.Hex(file), number)
}

// page returns nil if the tag is free.
func (b *Remote) page(ctx context.Context, tag string) (page, error) {
	return b.byTag.Get(tag, func() (page, error) {
		artifact, annotations, err := b.Registry.Peek(ctx, b.Repository, tag)
		if artifact == nil || err != nil {
			return nil, err
		}
		return b.byDigest.Get(artifact.Digest(), func() (page, error) { return b.readPage(ctx, artifact, annotations[signatureAnnotation]) })
	})
}

// Find reads the file's pages until one has the topic.
func (b *Remote) Find(ctx context.Context, topic notes.Topic, result any) (notes.Stored, bool) {
	for number := 1; number <= maxPages; number++ {
		found, err := b.page(ctx, pageTag(topic.File.Digest, number))
		if found == nil || err != nil {
			break
		}
		n, known := found[topic.Key]
		if !known {
			continue
		}
		if n.Repository == "" {
			return notes.Stored{}, json.Unmarshal(n.Result, result) == nil
		}
		blob := b.Registry.Blob(n.Repository, n.Blob.Digest, n.Blob.Size)
		if present, _ := b.Registry.HasBlobs(ctx, n.Repository, []images.Blob{blob}); present {
			return notes.Stored{Blob: n.Blob, MountSource: blob.MountSource, Open: blob.Open}, json.Unmarshal(n.Result, result) == nil
		}
		b.lost.Store(entryID{topic.Key, n.Repository}, true)
	}
	return notes.Stored{}, false
}

// Add keeps a result until Draft.
func (b *Remote) Add(topic notes.Topic, result any, made store.Blob) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.added == nil {
		b.added = map[notes.Topic]offer{}
	}
	b.added[topic] = offer{result, made}
}
