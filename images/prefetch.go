package images

// A build learns what to ask a registry from the answers that it has had, so each request would
// wait for the one before. This file asks ahead of time, while files are hashed and checked.

import (
	"context"
	"errors"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/parallel"
)

// smallBlob is the size below which sending a blob takes no longer than asking about it.
const smallBlob = 256 << 10

// Prefetch reads ahead the image under a tag, if there is one, and what Put, Sign, Attest and Tag
// will ask about it. A failure only means that they ask themselves.
func (s *Store) Prefetch(ctx context.Context, name, tag string) {
	if ahead := s.readingAhead(); ahead != nil {
		if a, err := ahead.load(ctx, name, tag, loadOptions{}); err == nil {
			ahead.prefetchParts(ctx, name, a)
		}
	}
}

// PrefetchFor is Prefetch for an artifact that is about to get the tag, unless it has it.
func (s *Store) PrefetchFor(ctx context.Context, name, tag string, a *Artifact) {
	if ahead := s.readingAhead(); ahead != nil {
		atOnce(ctx, func(ctx context.Context) { s.Prefetch(ctx, name, tag) }, func(ctx context.Context) { ahead.prefetchAttached(ctx, name, a) })
	}
}

// PrefetchBlobs is HasBlobs, and keeps the small ones for whoever reads them next.
func (s *Store) PrefetchBlobs(ctx context.Context, name string, blobs []Blob) (bool, error) {
	ahead := s.readingAhead()
	if ahead == nil {
		return false, nil
	}
	err := parallel.EachRequest(ctx, blobs, func(ctx context.Context, b Blob) error {
		if b.Size >= smallBlob {
			return ahead.probe(ctx, name, b)
		}
		// Whoever reads a damaged one says what to do about it.
		if _, err := ahead.blobOf(name, b.Descriptor, nil).Bytes(ctx); !errors.Is(err, oci.ErrDamaged) {
			return err
		}
		return nil
	})
	if errors.Is(err, ErrMissing) {
		return false, nil
	}
	return err == nil, err
}

func (s *Store) prefetchParts(ctx context.Context, name string, a *Artifact) {
	requests := []func(context.Context){func(ctx context.Context) { s.prefetchAttached(ctx, name, a) }}
	for _, image := range a.Images() {
		requests = append(requests, func(ctx context.Context) { _, _ = image.Config.Bytes(ctx) })
		for _, layer := range image.Layers {
			requests = append(requests, func(ctx context.Context) { _ = s.probe(ctx, name, layer) })
		}
	}
	atOnce(ctx, requests...)
}

// prefetchAttached reads an artifact's signatures and attestations.
func (s *Store) prefetchAttached(ctx context.Context, name string, a *Artifact) {
	var requests []func(context.Context)
	for _, digest := range a.Digests() {
		for _, tag := range []string{SignatureTag(digest), attestationTag(digest)} {
			requests = append(requests, func(ctx context.Context) {
				if attached, err := s.load(ctx, name, tag, loadOptions{}); err == nil {
					_, _ = parallel.Map(ctx, attached.Layers, func(ctx context.Context, layer Blob) ([]byte, error) { return layer.Bytes(ctx) })
				}
			})
		}
	}
	atOnce(ctx, requests...)
}

func atOnce(ctx context.Context, requests ...func(context.Context)) {
	_ = parallel.EachRequest(ctx, requests, func(ctx context.Context, request func(context.Context)) error {
		request(ctx)
		return nil
	})
}
