// Package places pushes, signs and verifies container images, in a registry or an
// OCI layout. The package images offers other programs the part that they need.
package places

import (
	"context"
	"errors"
	"io"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/internal/oci"
	"github.com/caasrel/caasrel/internal/parallel"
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

// backend is a registry or a folder. A reference is a tag or a digest.
type backend interface {
	manifest(ctx context.Context, name, reference string) ([]byte, error)
	blob(ctx context.Context, name, digest string) (io.ReadCloser, error)
	putBlob(ctx context.Context, name string, b Blob) error
	putManifest(ctx context.Context, name, reference string, a *Artifact) error
	tags(ctx context.Context, name string) ([]string, error)
	// listReferrers fails with errNoReferrersAPI if the list is under the fallback tag.
	listReferrers(ctx context.Context, name, digest string) ([]v1.Descriptor, error)
	// putReferrer writes a manifest that has a subject, and leaves the fallback tag alone.
	putReferrer(ctx context.Context, name string, a *Artifact) error
}

// Place holds images by name and tag: a registry, or an OCI layout.
type Place struct {
	backend
	// prefix stands before names: HOST/PATH/ for a registry, nothing for a layout.
	prefix string
}

// Address returns a registry's HOST/PATH, and "" for a layout.
func (p *Place) Address() string { return strings.TrimSuffix(p.prefix, "/") }

// Repository returns an image's full name.
func (p *Place) Repository(name string) string { return p.prefix + name }

// Reference returns an image's full name with a tag or digest.
func (p *Place) Reference(name, reference string) string {
	if isDigest(reference) {
		return p.Repository(name) + "@" + reference
	}
	return p.Repository(name) + ":" + reference
}

func isDigest(reference string) bool { return strings.Contains(reference, ":") }

// Tags lists an image's tags.
func (p *Place) Tags(ctx context.Context, name string) ([]string, error) { return p.tags(ctx, name) }

func (p *Place) checkedManifest(ctx context.Context, name, reference string) ([]byte, error) {
	raw, err := p.manifest(ctx, name, reference)
	if errors.Is(err, ErrMissing) {
		return nil, problem.New("%s %w", p.Reference(name, reference), ErrMissing).Hint("check the name, the tag and the mirrors")
	}
	if err == nil && isDigest(reference) && store.Digest(raw) != reference {
		return nil, problem.New("the manifest %s %w", p.Reference(name, reference), oci.ErrDamaged).Hint("get it again from where it was built")
	}
	return raw, err
}

// Resolve returns the digest that a tag stands for, or "" if there is no such tag.
func (p *Place) Resolve(ctx context.Context, name, tag string) (string, error) {
	raw, err := p.checkedManifest(ctx, name, tag)
	if errors.Is(err, ErrMissing) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return store.Digest(raw), nil
}

// Get reads an artifact's manifests and configurations.
func (p *Place) Get(ctx context.Context, name, reference string) (*Artifact, error) {
	return p.load(ctx, name, reference, loading{configs: true})
}

// loading says how much of an artifact to read.
type loading struct {
	configs bool
	// arch, if set, leaves out an index's other images.
	arch string
	// cache, if set, is asked first for all that has a digest, and keeps what is read.
	cache  *store.Store
	nested bool
}

func (p *Place) load(ctx context.Context, name, reference string, how loading) (*Artifact, error) {
	raw, err := p.cachedManifest(ctx, name, reference, how.cache)
	if err != nil {
		return nil, err
	}
	m, err := oci.ParseManifest(raw)
	if err != nil {
		return nil, err
	}
	a := &Artifact{MediaType: m.MediaType, Digest: store.Digest(raw), Manifest: raw}
	if a.MediaType.IsIndex() && how.nested {
		return nil, problem.New("%s is an index inside an index", p.Reference(name, reference)).Hint("name the inner one by its digest")
	}
	how.nested = true
	for _, d := range m.Manifests {
		if how.arch != "" && d.Platform != nil && (d.Platform.OS != "linux" || d.Platform.Architecture != how.arch) {
			continue
		}
		child, err := p.load(ctx, name, d.Digest.String(), how)
		if err != nil {
			return nil, err
		}
		a.Children = append(a.Children, child)
	}
	if a.MediaType.IsIndex() {
		return a, nil
	}
	for _, d := range m.Layers {
		a.Layers = append(a.Layers, p.blobOf(name, d, how.cache))
	}
	a.Config = p.blobOf(name, m.Config, how.cache)
	if how.configs {
		a.RawConfig, err = a.Config.Bytes(ctx)
	}
	return a, err
}

// blobOf returns a blob that is read from the place on demand, by way of the cache if there is one.
func (p *Place) blobOf(name string, d v1.Descriptor, cache *store.Store) Blob {
	b := Blob{Descriptor: d}
	b.Open = func(ctx context.Context) (io.ReadCloser, error) {
		if d.Size == 0 { // NewArtifact does not store it.
			return io.NopCloser(strings.NewReader("")), nil
		}
		return p.blob(ctx, name, d.Digest.String())
	}
	if p.prefix != "" {
		b.Home = p.Repository(name)
	}
	if cache != nil {
		return b.Through(cache)
	}
	return b
}

func (p *Place) cachedManifest(ctx context.Context, name, reference string, cache *store.Store) ([]byte, error) {
	if cache != nil && isDigest(reference) {
		if f, ok := cache.Get(reference); ok {
			return f.Bytes()
		}
	}
	raw, err := p.checkedManifest(ctx, name, reference)
	if err == nil && cache != nil {
		_, err = cache.PutBytes(raw)
	}
	return raw, err
}

// Base reads the image for one architecture by way of the cache, and returns
// it with the digest that the reference stands for. Layers are pulled only when
// something needs them.
func (p *Place) Base(ctx context.Context, cache *store.Store, name, reference, arch string) (*Artifact, string, error) {
	whole, err := p.load(ctx, name, reference, loading{configs: true, arch: arch, cache: cache})
	if err != nil {
		return nil, "", err
	}
	image := whole.For(arch)
	if image == nil {
		return nil, "", problem.New("%s has no image for linux/%s", p.Reference(name, reference), arch).Hint("choose another base, or another --arch")
	}
	return image, whole.Digest, nil
}

// Put writes an artifact by its digest. It sends only what the place lacks.
func (p *Place) Put(ctx context.Context, name string, a *Artifact) error {
	for _, child := range a.Children {
		if err := p.Put(ctx, name, child); err != nil {
			return err
		}
	}
	if err := p.putBlobs(ctx, name, a); err != nil {
		return err
	}
	return p.putManifest(ctx, name, a.Digest, a)
}

func (p *Place) putBlobs(ctx context.Context, name string, a *Artifact) error {
	if a.MediaType.IsIndex() {
		return nil
	}
	var small, large []Blob
	for _, b := range append([]Blob{a.Config}, a.Layers...) {
		switch {
		case b.MediaType == types.DockerForeignLayer:
		case b.Size < largeBlob || b.Home == p.Repository(name):
			small = append(small, b)
		default:
			large = append(large, b)
		}
	}
	put := func(ctx context.Context, b Blob) error { return p.putBlob(ctx, name, b) }
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(1 + largeUploads)
	group.Go(func() error { return parallel.EachRequest(ctx, small, put) })
	for _, b := range large {
		group.Go(func() error { return put(ctx, b) })
	}
	return group.Wait()
}

// Large blobs share the bandwidth, so few go at once. Any other only waits for round trips.
const (
	largeBlob    = 1 << 20
	largeUploads = 4
)

// Tag points a tag at an artifact that was Put. It moves a tag only if told to.
func (p *Place) Tag(ctx context.Context, name, tag string, a *Artifact, move bool) error {
	current, err := p.Resolve(ctx, name, tag)
	if err != nil {
		return err
	}
	if current == a.Digest {
		return nil
	}
	if current != "" && !move {
		return TagTaken(p.Reference(name, tag), current)
	}
	return p.putManifest(ctx, name, tag, a)
}

// TagUnique is Tag for a tag that nobody else can have set, and so saves the look.
func (p *Place) TagUnique(ctx context.Context, name, tag string, a *Artifact) error {
	return p.putManifest(ctx, name, tag, a)
}

// TagTaken is the refusal to move a tag.
func TagTaken(reference, current string) error {
	return problem.New("%s already stands for other content, %s", reference, current).Hint("a tag is never moved: bump the component, and build it again")
}

// Verb says what putting an image here is called.
func (p *Place) Verb() string {
	if p.prefix == "" {
		return "write"
	}
	return "push"
}
