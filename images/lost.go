package images

import (
	"context"
	"errors"

	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
)

// A registry's clean-up can take a blob and leave the manifest that names it. These ask for blobs, and read none.

// probe fails with ErrMissing if a registry has lost one of the blobs.
func (s *Store) probe(ctx context.Context, name string, blobs ...Blob) error {
	return parallel.EachRequest(ctx, blobs, func(ctx context.Context, b Blob) error {
		// oci.NewArtifact stores no empty blob, and registries keep no foreign layer.
		if b.Size == 0 || !b.MediaType.IsDistributable() {
			return nil
		}
		err := s.probeBlob(ctx, name, b.Digest.String())
		if errors.Is(err, ErrMissing) {
			return lostBlob(s.Reference(name, b.Digest.String()))
		}
		return err
	})
}

func lostBlob(reference string) error {
	return problem.New("the blob %s %w", reference, ErrMissing).
		Hint("run its build again, or promote or import the release again from a registry or an export that has the blob")
}

// HasBlobs reports whether a registry's repository has all of some blobs. It is false for a layout.
func (s *Store) HasBlobs(ctx context.Context, name string, blobs []Blob) (bool, error) {
	if s.Address() == "" {
		return false, nil
	}
	err := s.probe(ctx, name, blobs...)
	if errors.Is(err, ErrMissing) {
		return false, nil
	}
	return err == nil, err
}

// ProbeLayers fails with ErrMissing if a registry has lost a layer of the artifact, so that no host can pull it.
func (s *Store) ProbeLayers(ctx context.Context, name string, a *Artifact) error {
	var layers []Blob
	for _, image := range a.Images() {
		layers = append(layers, image.Layers...)
	}
	return s.probe(ctx, name, layers...)
}
