package published

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/releases/rpmchunk"
)

// Recovery gets locked sources out of the registry, where an earlier version has
// them. Each is checked against the lock, so a failure only means a download.
type Recovery struct {
	History *releases.History
	Trusted func() ([]*images.PublicKey, error)
	Cache   *store.Store
}

// File puts the file with a digest in the cache, if a published RPM or image holds it.
func (r Recovery) File(ctx context.Context, digest string) (store.File, bool) {
	for release := range r.History.FindSource(ctx, digest) {
		// An RPM's header is parsed only if a key has vouched for it.
		if keys, err := r.Trusted(); err != nil || !release.Trusted(keys...) {
			continue
		}
		var failures []error
		for _, extract := range r.holders(ctx, release, digest) {
			f, err := r.Cache.Put(extract)
			if err == nil && f.Digest == digest {
				return f, true
			}
			failures = append(failures, err)
		}
		// If this release is whole and does not hold the file as it is, a later one will not either.
		if !errors.Is(errors.Join(failures...), images.ErrMissing) {
			break
		}
	}
	return store.File{}, false
}

// holders returns a way to extract the file from each artifact that may have it.
func (r Recovery) holders(ctx context.Context, release *releases.Release, digest string) (all []func(io.Writer) error) {
	for _, c := range release.Components {
		if !slices.Contains(slices.Collect(maps.Values(c.Sources)), digest) {
			continue
		}
		if mayHaveCopy(c, digest) {
			if kept, _ := r.History.FindBase(ctx, digest); kept != nil && len(kept.Documents) == 1 {
				all = append(all, func(w io.Writer) error { return kept.Documents[0].CopyTo(ctx, w) })
			}
		}
		for _, image := range c.Images {
			for _, platform := range image.Platforms {
				i := slices.IndexFunc(platform.Files, func(f oci.Placed) bool { return f.Digest == digest })
				if i < 0 {
					continue
				}
				all = append(all, func(w io.Writer) error {
					artifact, err := release.Store().Get(ctx, image.Name, platform.Digest)
					if err != nil {
						return err
					}
					return artifact.ExtractPlaced(ctx, w, platform.Files[i])
				})
			}
		}
		for _, rpm := range c.RPMs {
			if !release.RPMsApart {
				all = append(all, func(w io.Writer) error { return r.extract(ctx, w, release.Chunks(rpm), digest) })
			}
		}
	}
	return all
}

// mayHaveCopy reports whether a source may be an RPM of a build root or of `install`, which the registry keeps whole.
func mayHaveCopy(c releases.Component, digest string) bool {
	for source, pinned := range c.Sources {
		if pinned == digest && strings.HasSuffix(source, ".rpm") {
			return true
		}
	}
	return slices.ContainsFunc(c.Builds, func(b releases.Build) bool { return b.Environment.BuildRoot != "" })
}

// extract keeps the file's chunk too, since the next version of the RPM is likely to hold it.
func (r Recovery) extract(ctx context.Context, w io.Writer, chunks rpmchunk.RPM, digest string) error {
	for i, chunk := range chunks {
		chunks[i] = chunk.Through(r.Cache)
	}
	return chunks.Extract(ctx, w, digest)
}

// Base puts a base image's manifests in the cache, if a published image was built
// on it. The function that it returns finds a layer in that image, and may be nil.
func (r Recovery) Base(ctx context.Context, digest string) func(oci.Blob) oci.Blob {
	base, err := r.History.FindBase(ctx, digest)
	if base == nil || err != nil {
		return nil
	}
	for _, document := range base.Documents {
		// The copy of a build root has its layers too.
		if document.Size > oci.MaxDocument {
			continue
		}
		if _, err := document.Keep(ctx, r.Cache); err != nil {
			return nil
		}
	}
	return func(origin oci.Blob) oci.Blob {
		copied := r.History.Registry.Blob(base.Image, origin.Digest.String(), origin.Size).Through(r.Cache)
		layer := origin
		layer.Open = func(ctx context.Context) (io.ReadCloser, error) {
			if body, err := copied.Open(ctx); err == nil {
				return body, nil
			}
			return origin.Open(ctx)
		}
		return layer
	}
}
