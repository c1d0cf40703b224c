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

// Get reads an artifact's manifests and configurations.
func (s *Store) Get(ctx context.Context, name, reference string) (*Artifact, error) {
	return s.load(ctx, name, reference, loadOptions{configs: true})
}

// loadOptions says how much of an artifact to read.
type loadOptions struct {
	configs bool
	// arch, if set, leaves out an index's other images.
	arch string
	// cache, if set, is tried first for whatever is named by digest, and keeps what is read.
	cache *store.Store
	// nested is set below an index.
	nested bool
}

func (s *Store) load(ctx context.Context, name, reference string, opts loadOptions) (*Artifact, error) {
	raw, err := s.cachedManifest(ctx, name, reference, opts.cache)
	if err != nil {
		return nil, err
	}
	m, err := oci.ParseManifest(raw)
	if err != nil {
		return nil, err
	}
	a := &Artifact{MediaType: m.MediaType, Manifest: raw}
	if a.MediaType.IsIndex() && opts.nested {
		return nil, problem.New("%s is an index inside an index", s.Reference(name, reference)).Hint("name the inner one by its digest")
	}
	opts.nested = true
	for _, d := range m.Manifests {
		if opts.arch != "" && d.Platform != nil && (d.Platform.OS != "linux" || d.Platform.Architecture != opts.arch) {
			continue
		}
		child, err := s.load(ctx, name, d.Digest.String(), opts)
		if err != nil {
			return nil, err
		}
		a.Children = append(a.Children, child)
	}
	if a.MediaType.IsIndex() {
		return a, nil
	}
	for _, d := range m.Layers {
		a.Layers = append(a.Layers, s.blobOf(name, d, opts.cache))
	}
	a.Config = s.blobOf(name, m.Config, opts.cache)
	if opts.configs {
		a.RawConfig, err = a.Config.Bytes(ctx)
	}
	return a, err
}

// blobOf returns a blob that is read from the store on demand, through the cache if there is one.
func (s *Store) blobOf(name string, d v1.Descriptor, cache *store.Store) Blob {
	b := Blob{Descriptor: d}
	b.Open = func(ctx context.Context) (io.ReadCloser, error) {
		if d.Size == 0 { // oci.NewArtifact stores no empty blob.
			return io.NopCloser(strings.NewReader("")), nil
		}
		return s.blob(ctx, name, d.Digest.String())
	}
	if s.prefix != "" {
		b.MountSource = s.Repository(name)
	}
	if cache != nil {
		return b.Through(cache)
	}
	return b
}

func (s *Store) cachedManifest(ctx context.Context, name, reference string, cache *store.Store) ([]byte, error) {
	if cache != nil && isDigest(reference) {
		if f, ok := cache.Get(reference); ok {
			cache.MarkDownload(reference)
			return f.Bytes()
		}
	}
	raw, err := s.checkedManifest(ctx, name, reference)
	if err == nil && cache != nil {
		cache.MarkDownload(store.Digest(raw))
		_, err = cache.PutBytes(raw)
	}
	return raw, err
}

// Base reads the image for one architecture through the cache, and returns
// it with the digest that the reference stands for. Layers are pulled only when
// something needs them.
func (s *Store) Base(ctx context.Context, cache *store.Store, name, reference, arch string) (*Artifact, string, error) {
	whole, err := s.load(ctx, name, reference, loadOptions{configs: true, arch: arch, cache: cache})
	if err != nil {
		return nil, "", err
	}
	image := whole.For(arch)
	if image == nil {
		return nil, "", problem.New("%s has no image for linux/%s", s.Reference(name, reference), arch).Hint("choose another base, or another --arch")
	}
	return image, whole.Digest(), nil
}

// Peek reads the manifest under a tag, and returns it with its annotations. It
// returns nil if there is no such tag.
func (s *Store) Peek(ctx context.Context, name, tag string) (*Artifact, map[string]string, error) {
	a, err := s.load(ctx, name, tag, loadOptions{})
	if errors.Is(err, ErrMissing) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	m, err := oci.ParseManifest(a.Manifest)
	return a, m.Annotations, err
}

// Blob returns a blob that is read from one of the store's repositories on demand.
func (s *Store) Blob(name, digest string, size int64) Blob {
	return s.blobOf(name, v1.Descriptor{Digest: oci.Hash(digest), Size: size}, nil)
}
