package places

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/store"
)

// surveyed keeps what a backend answered to a survey, for one use each. Only
// what was found is kept: anything that was missing is asked for again.
type surveyed struct {
	backend
	// answers is keyed by name and tag or digest.
	answers sync.Map
}

// prober is a backend that can tell whether it has a blob without reading it.
type prober interface {
	probeBlob(ctx context.Context, name, digest string) error
}

func (s *surveyed) take(name, reference string) ([]byte, bool) {
	answer, ok := s.answers.LoadAndDelete([2]string{name, reference})
	data, _ := answer.([]byte)
	return data, ok
}

func (s *surveyed) manifest(ctx context.Context, name, reference string) ([]byte, error) {
	if data, ok := s.take(name, reference); ok {
		return data, nil
	}
	return s.backend.manifest(ctx, name, reference)
}

func (s *surveyed) blob(ctx context.Context, name, digest string) (io.ReadCloser, error) {
	if data, _ := s.take(name, digest); data != nil {
		return io.NopCloser(bytes.NewReader(data)), nil
	}
	return s.backend.blob(ctx, name, digest)
}

func (s *surveyed) putBlob(ctx context.Context, name string, b Blob) error {
	if _, ok := s.take(name, b.Digest.String()); ok {
		return nil
	}
	return s.backend.putBlob(ctx, name, b)
}

func (s *surveyed) putManifest(ctx context.Context, name, reference string, a *Artifact) error {
	if _, ok := s.take(name, reference); ok && isDigest(reference) {
		return nil
	}
	return s.backend.putManifest(ctx, name, reference, a)
}

// Survey reads ahead what Put, Sign, Attest and Tag will ask about an artifact
// that is already under its tag, and reports whether it is. A failure only means
// that they ask themselves.
func (p *Place) Survey(ctx context.Context, name, tag string, a *Artifact) bool {
	s, ok := p.backend.(*surveyed)
	if !ok {
		return false
	}
	keep := func(reference string, data []byte) { s.answers.Store([2]string{name, reference}, data) }
	if raw, err := s.backend.manifest(ctx, name, tag); err != nil || store.Digest(raw) != a.Digest {
		return false
	}
	keep(tag, a.Manifest)
	keep(a.Digest, a.Manifest)
	var looks []func(context.Context) error
	for _, image := range a.Images() {
		for _, b := range append([]Blob{image.Config}, image.Layers...) {
			looks = append(looks, func(ctx context.Context) error {
				if s.backend.(prober).probeBlob(ctx, name, b.Digest.String()) == nil {
					keep(b.Digest.String(), nil)
				}
				return nil
			})
		}
	}
	for _, digest := range a.Digests() {
		for _, tag := range []string{SignatureTag(digest), attestationTag(digest)} {
			looks = append(looks, func(ctx context.Context) error { return p.surveyAttached(ctx, name, tag, keep) })
		}
	}
	_ = parallel.EachRequest(ctx, looks, func(ctx context.Context, look func(context.Context) error) error {
		_ = look(ctx) // The others are still of use.
		return nil
	})
	return true
}

// surveyAttached reads the signatures or attestations under a tag.
func (p *Place) surveyAttached(ctx context.Context, name, tag string, keep func(reference string, data []byte)) error {
	attached, err := p.load(ctx, name, tag, loading{})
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
func (p *Place) HasBlobs(ctx context.Context, name string, blobs []Blob) (bool, error) {
	s, isRegistry := p.backend.(*surveyed)
	if !isRegistry {
		return false, nil
	}
	err := parallel.EachRequest(ctx, blobs, func(ctx context.Context, b Blob) error {
		if b.Size == 0 { // NewArtifact does not store it.
			return nil
		}
		return s.backend.(prober).probeBlob(ctx, name, b.Digest.String())
	})
	if errors.Is(err, ErrMissing) {
		return false, nil
	}
	return err == nil, err
}
