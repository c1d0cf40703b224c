package releases

import (
	"context"
	"iter"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/store"
)

// FindSource yields the registry's releases that were built from a URL with this digest. The first
// one's files may have been pruned, so the named releases follow it, the latest first.
func (h *History) FindSource(ctx context.Context, digest string) iter.Seq[*Release] {
	h.init()
	return func(yield func(*Release) bool) {
		if h.Registry == nil {
			return
		}
		tag := sourceTag(digest)
		entry, err := h.index.listing(ctx, tag)
		if entry == nil && err == nil {
			return
		}
		if entry != nil && entry.release != nil && !yield(entry.release) {
			return
		}
		named, _ := h.named.Get(struct{}{}, func() ([]*Release, error) { return List(ctx, h.Registry) })
		for _, r := range slices.Backward(named) {
			if slices.ContainsFunc(r.names(), func(n name) bool { return n.indexTag == tag }) && !yield(r) {
				return
			}
		}
	}
}

// RootCopyKey is the digest under which a registry keeps a build root's image for one architecture.
func RootCopyKey(digest, arch string) string {
	return store.Digest([]byte("build root " + digest + " " + arch))
}

// Base is a base image as a registry keeps it. With IndexRepository as its Image, it is a whole copy
// of a build root's image, or of one of that root's RPMs.
type Base struct {
	// Digest is what the lock has for it.
	Digest string
	// Documents are its manifests and configurations.
	Documents []images.Blob
	// Image names an image that was built on it, and so has its layers.
	Image string
}

// FindBase returns a base image that a published image was built on, or nil.
func (h *History) FindBase(ctx context.Context, digest string) (*Base, error) {
	if h.Registry == nil {
		return nil, nil
	}
	artifact, annotations, err := h.Registry.Peek(ctx, IndexRepository, baseTag(digest))
	if artifact == nil || err != nil {
		return nil, err
	}
	return &Base{Digest: digest, Documents: artifact.Layers, Image: annotations[imageAnnotation]}, nil
}
