package images

// A build checks each published image's blobs, signatures and attestations one after the
// other. This file asks for them all at once, ahead of time. With the registry 50 ms away,
// that saves a fresh runner five round trips when nothing changed, or a fifth of its time.

import (
	"bytes"
	"context"
	"io"
	"sync"

	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/store"
)

// prefetched is a registry with the answers that Prefetch got, each good for one use. Only
// what was found is kept, because what was missing may have been pushed since.
type prefetched struct {
	*registry
	// answers is keyed by name and tag or digest.
	answers sync.Map
}

func (s *prefetched) take(name, reference string) ([]byte, bool) {
	answer, ok := s.answers.LoadAndDelete([2]string{name, reference})
	data, _ := answer.([]byte)
	return data, ok
}

func (s *prefetched) manifest(ctx context.Context, name, reference string) ([]byte, error) {
	if data, ok := s.take(name, reference); ok {
		return data, nil
	}
	return s.registry.manifest(ctx, name, reference)
}

func (s *prefetched) blob(ctx context.Context, name, digest string) (io.ReadCloser, error) {
	if data, _ := s.take(name, digest); data != nil {
		return io.NopCloser(bytes.NewReader(data)), nil
	}
	return s.registry.blob(ctx, name, digest)
}

func (s *prefetched) putBlob(ctx context.Context, name string, b Blob) error {
	if _, ok := s.take(name, b.Digest.String()); ok {
		return nil
	}
	return s.registry.putBlob(ctx, name, b)
}

func (s *prefetched) putManifest(ctx context.Context, name, reference string, a *Artifact) error {
	if _, ok := s.take(name, reference); ok && isDigest(reference) {
		return nil
	}
	return s.registry.putManifest(ctx, name, reference, a)
}

// Prefetch reads ahead what Put, Sign, Attest and Tag will ask about an artifact
// that is already under its tag, and reports whether it is. A failure only means
// that they ask themselves.
func (s *Store) Prefetch(ctx context.Context, name, tag string, a *Artifact) bool {
	prefetch, ok := s.backend.(*prefetched)
	if !ok {
		return false
	}
	keep := func(reference string, data []byte) { prefetch.answers.Store([2]string{name, reference}, data) }
	if raw, err := prefetch.registry.manifest(ctx, name, tag); err != nil || store.Digest(raw) != a.Digest() {
		return false
	}
	keep(tag, a.Manifest)
	keep(a.Digest(), a.Manifest)
	var requests []func(context.Context) error
	for _, image := range a.Images() {
		for _, b := range append([]Blob{image.Config}, image.Layers...) {
			requests = append(requests, func(ctx context.Context) error {
				if prefetch.probeBlob(ctx, name, b.Digest.String()) == nil {
					keep(b.Digest.String(), nil)
				}
				return nil
			})
		}
	}
	for _, digest := range a.Digests() {
		for _, tag := range []string{SignatureTag(digest), attestationTag(digest)} {
			requests = append(requests, func(ctx context.Context) error { return s.prefetchAttached(ctx, name, tag, keep) })
		}
	}
	_ = parallel.EachRequest(ctx, requests, func(ctx context.Context, request func(context.Context) error) error {
		_ = request(ctx) // One failure must not cancel the other requests.
		return nil
	})
	return true
}

// prefetchAttached reads the signatures or attestations under a tag.
func (s *Store) prefetchAttached(ctx context.Context, name, tag string, keep func(reference string, data []byte)) error {
	attached, err := s.load(ctx, name, tag, loadOptions{})
	if err != nil {
		return err
	}
	keep(tag, attached.Manifest)
	return parallel.Each(ctx, attached.Layers, func(ctx context.Context, layer Blob) error {
		data, err := layer.Bytes(ctx)
		if err == nil {
			keep(layer.Digest.String(), data)
		}
		return err
	})
}
