// Package images pushes, signs and verifies container images, in a registry or an
// OCI layout, with no daemon. It knows nothing of specs or the pipeline.
package images

import (
	"context"

	"github.com/caasrel/caasrel/internal/places"
)

// These are in the chain of an error, for errors.Is.
var (
	// ErrMissing is about a tag or digest that is not there.
	ErrMissing = places.ErrMissing
	// ErrDenied is about what the login may not do.
	ErrDenied = places.ErrDenied
	// ErrUnsigned is about a digest that no trusted key has signed.
	ErrUnsigned = places.ErrUnsigned
)

// Network says how registries are reached. The zero value is fit for most.
type Network = places.Network

// Artifact is an image, or an index of images. Its layers are read on demand.
type Artifact struct{ inner *places.Artifact }

// Digest returns the digest of its manifest.
func (a Artifact) Digest() string { return a.inner.Digest }

// Place holds images by name and tag: a registry, or an OCI layout.
type Place places.Place

// Registry returns the place at HOST/PATH. Credentials come from the Docker
// configuration and its helpers.
func Registry(address string, network Network) (*Place, error) {
	registry, err := places.Registry(address, network)
	return (*Place)(registry), err
}

// Layout returns the OCI layout in dir. Its images are named NAME:TAG, or TAG
// alone for the name "".
func Layout(dir string) *Place { return (*Place)(places.Layout(dir, nil)) }

func (p *Place) inner() *places.Place { return (*places.Place)(p) }

// Address returns a registry's HOST/PATH, and "" for a layout.
func (p *Place) Address() string { return p.inner().Address() }

// Resolve returns the digest that a tag stands for, or "" if there is no such tag.
func (p *Place) Resolve(ctx context.Context, name, tag string) (string, error) {
	return p.inner().Resolve(ctx, name, tag)
}

// Get reads the artifact with a tag or digest.
func (p *Place) Get(ctx context.Context, name, reference string) (Artifact, error) {
	artifact, err := p.inner().Get(ctx, name, reference)
	return Artifact{artifact}, err
}

// Copy puts one of the place's artifacts in another by digest, with its
// signatures and attestations. It sets no tag of the artifact.
func (p *Place) Copy(ctx context.Context, to *Place, name string, a Artifact) error {
	return p.inner().Copy(ctx, to.inner(), name, a.inner)
}

// Tag points a tag at an artifact that the place has. It refuses to move a tag.
func (p *Place) Tag(ctx context.Context, name, tag string, a Artifact) error {
	return p.inner().Tag(ctx, name, tag, a.inner, false)
}
