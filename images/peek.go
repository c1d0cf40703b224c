package images

import (
	"context"
	"errors"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/caasrel/caasrel/images/oci"
)

// Peek reads the manifest under a tag, and returns it with its annotations. It
// returns nil if there is no such tag.
func (s *Store) Peek(ctx context.Context, name, tag string) (*Artifact, map[string]string, error) {
	a, err := s.load(ctx, name, tag, loading{})
	if errors.Is(err, ErrMissing) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	m, err := oci.ParseManifest(a.Manifest)
	return a, m.Annotations, err
}

// Blob returns a blob that is read from one of the place's repositories on demand.
func (s *Store) Blob(name, digest string, size int64) Blob {
	return s.blobOf(name, v1.Descriptor{Digest: oci.Hash(digest), Size: size}, nil)
}

// NewArtifact makes an image whose layers are any blobs, in a form that every registry takes.
func NewArtifact(blobs []Blob, annotations map[string]string) (*Artifact, error) {
	return oci.NewArtifact(blobs, annotations)
}
