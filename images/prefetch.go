package images

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/store"
)

// prefetched keeps what a backend answered to a survey, for one use each. Only
// what was found is kept: anything that was missing is asked for again.
type prefetched struct {
	backend
	// answers is keyed by name and tag or digest.
	answers sync.Map
}

// prober is a backend that can tell whether it has a blob without reading it.
type prober interface {
	probeBlob(ctx context.Context, name, digest string) error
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
	return s.backend.manifest(ctx, name, reference)
}

func (s *prefetched) blob(ctx context.Context, name, digest string) (io.ReadCloser, error) {
	if data, _ := s.take(name, digest); data != nil {
		return io.NopCloser(bytes.NewReader(data)), nil
	}
	return s.backend.blob(ctx, name, digest)
}

func (s *prefetched) putBlob(ctx context.Context, name string, b Blob) error {
	if _, ok := s.take(name, b.Digest.String()); ok {
		return nil
	}
	return s.backend.putBlob(ctx, name, b)
}

func (s *prefetched) putManifest(ctx context.Context, name, reference string, a *Artifact) error {
	if _, ok := s.take(name, reference); ok && isDigest(reference) {
		return nil
	}
	return s.backend.putManifest(ctx, name, reference, a)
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
	if raw, err := prefetch.backend.manifest(ctx, name, tag); err != nil || store.Digest(raw) != a.Digest() {
		return false
	}
	keep(tag, a.Manifest)
	keep(a.Digest(), a.Manifest)
	var looks []func(context.Context) error
	for _, image := range a.Images() {
		for _, b := range append([]Blob{image.Config}, image.Layers...) {
			looks = append(looks, func(ctx context.Context) error {
				if prefetch.backend.(prober).probeBlob(ctx, name, b.Digest.String()) == nil {
					keep(b.Digest.String(), nil)
				}
				return nil
			})
		}
	}
	for _, digest := range a.Digests() {
		for _, tag := range []string{SignatureTag(digest), attestationTag(digest)} {
			looks = append(looks, func(ctx context.Context) error { return s.prefetchAttached(ctx, name, tag, keep) })
		}
	}
	_ = parallel.EachRequest(ctx, looks, func(ctx context.Context, look func(context.Context) error) error {
		_ = look(ctx) // The others are still of use.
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

// HasBlobs reports whether a registry's repository has all of some blobs. It reads
// none of them, and so is false for a layout.
func (s *Store) HasBlobs(ctx context.Context, name string, blobs []Blob) (bool, error) {
	prefetch, isRegistry := s.backend.(*prefetched)
	if !isRegistry {
		return false, nil
	}
	err := parallel.EachRequest(ctx, blobs, func(ctx context.Context, b Blob) error {
		if b.Size == 0 { // NewArtifact does not store it.
			return nil
		}
		return prefetch.backend.(prober).probeBlob(ctx, name, b.Digest.String())
	})
	if errors.Is(err, ErrMissing) {
		return false, nil
	}
	return err == nil, err
}
