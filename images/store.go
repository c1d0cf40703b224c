// Package images pushes, signs and verifies container images, in a registry or an
// OCI layout, with no daemon. It knows nothing of specs or the pipeline. A push
// starts at Store.Put, in push.go.
package images

import (
	"context"
	"errors"
	"io"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
)

// Artifact is an image, or an index of images. Its manifests and configurations
// are in memory; its layers are read on demand.
type Artifact = oci.Artifact

// Blob is a layer or a configuration, with a way to get it.
type Blob = oci.Blob

// ErrMissing is in the chain of an error about a tag or digest that is not there.
var ErrMissing = errors.New("does not exist")

// backend is a registry or an OCI layout. A reference is a tag or a digest.
type backend interface {
	manifest(ctx context.Context, name, reference string) ([]byte, error)
	// probeManifest fails as manifest would, but need not read it.
	probeManifest(ctx context.Context, name, reference string) error
	blob(ctx context.Context, name, digest string) (io.ReadCloser, error)
	// probeBlob fails with ErrMissing if a registry has lost the blob.
	probeBlob(ctx context.Context, name, digest string) error
	putBlob(ctx context.Context, name string, b Blob) error
	putManifest(ctx context.Context, name, reference string, a *Artifact) error
	// putAtOnce is putManifest for what is probably new: it neither asks first, nor waits for an image.
	putAtOnce(ctx context.Context, name, reference string, a *Artifact) error
	tags(ctx context.Context, name string) ([]string, error)
	// listReferrers fails with errNoReferrersAPI if the list is under the fallback tag.
	listReferrers(ctx context.Context, name, digest string) ([]v1.Descriptor, error)
	// putReferrer writes a manifest that has a subject, and leaves the fallback tag alone.
	putReferrer(ctx context.Context, name string, a *Artifact) error
}

// Store holds images by name and tag: a registry, or an OCI layout.
type Store struct {
	backend
	// prefix starts each full name: HOST/PATH/ for a registry, nothing for a layout.
	prefix string
}

// Address returns a registry's HOST/PATH, and "" for a layout.
func (s *Store) Address() string { return strings.TrimSuffix(s.prefix, "/") }

// Repository returns an image's full name.
func (s *Store) Repository(name string) string { return s.prefix + name }

// Reference returns an image's full name with a tag or digest.
func (s *Store) Reference(name, reference string) string {
	if isDigest(reference) {
		return s.Repository(name) + "@" + reference
	}
	return s.Repository(name) + ":" + reference
}

func isDigest(reference string) bool { return strings.Contains(reference, ":") }

// Tags lists an image's tags.
func (s *Store) Tags(ctx context.Context, name string) ([]string, error) { return s.tags(ctx, name) }

// HasTag reports, with one request, whether a tag exists. One that the registry withholds does.
func (s *Store) HasTag(ctx context.Context, name, tag string) (bool, error) {
	err := s.probeManifest(ctx, name, tag)
	switch {
	case err == nil || errors.Is(err, ErrWithheld):
		return true, nil
	case errors.Is(err, ErrMissing):
		return false, nil
	}
	return false, err
}

func (s *Store) checkedManifest(ctx context.Context, name, reference string) ([]byte, error) {
	raw, err := s.manifest(ctx, name, reference)
	if errors.Is(err, ErrMissing) {
		return nil, problem.New("%s %w", s.Reference(name, reference), ErrMissing).Hint("check the name, the tag and the mirrors")
	}
	if errors.Is(err, ErrWithheld) {
		return nil, problem.New("%s %w", s.Reference(name, reference), err).
			Hint("check the project's policies in the registry: it may have to be signed or scanned first")
	}
	if err == nil && isDigest(reference) && store.Digest(raw) != reference {
		return nil, problem.New("the manifest %s %w", s.Reference(name, reference), oci.ErrDamaged).Hint("get it again from where it was built")
	}
	return raw, err
}

// Resolve returns the digest that a tag stands for, or "" if there is no such tag.
func (s *Store) Resolve(ctx context.Context, name, tag string) (string, error) {
	raw, err := s.checkedManifest(ctx, name, tag)
	if errors.Is(err, ErrMissing) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return store.Digest(raw), nil
}
