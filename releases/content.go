package releases

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/rpmchunk"
)

// Image returns one of the record's images, with its component.
func (r *Record) Image(name string) (Component, Image, bool) {
	for _, c := range r.Components {
		for _, image := range c.Images {
			if image.Name == name {
				return c, image, true
			}
		}
	}
	return Component{}, Image{}, false
}

// Store returns where the release's images are.
func (r *Release) Store() *images.Store { return r.store }

// filesInRegistry reports whether the registry should have the RPMs and SBOMs. Release 841032d,
// whose records list no builds, pushed only images.
func (r *Release) filesInRegistry() bool {
	hasBuilds := slices.ContainsFunc(r.Components, func(c Component) bool { return len(c.Builds) > 0 })
	return r.inRegistry || !r.inFolder && (hasBuilds || r.BuiltFor != nil)
}

// fromRegistry reports whether a file has to be read from the registry.
func (r *Release) fromRegistry(file string) bool {
	if r.Dir == "" {
		return true
	}
	_, err := os.Lstat(filepath.Join(r.Dir, file))
	return errors.Is(err, fs.ErrNotExist) && r.filesInRegistry()
}

// HasRPM reports whether an RPM and its SBOM can be read: from the folder with the right digests, or from the registry.
func (r *Release) HasRPM(ctx context.Context, rpm RPM, cache *store.Store) (bool, error) {
	if r.fromRegistry(rpm.File) {
		// The record cannot say: a later release may have stored it, and a clean-up may have taken it.
		blobs := r.Chunks(rpm)
		if rpm.SBOM != nil && r.fromRegistry(rpm.SBOM.File) {
			blobs = append(blobs, r.SBOM(rpm))
		}
		return r.store.PrefetchBlobs(ctx, IndexRepository, blobs)
	}
	return !slices.ContainsFunc(rpm.files(), func(want File) bool {
		present, err := cache.Hash(ctx, filepath.Join(r.Dir, want.File))
		return err != nil || present.Blob != want.Blob
	}), nil
}

// Chunks returns the blobs that make an RPM when joined.
func (r *Release) Chunks(rpm RPM) []images.Blob {
	chunks := rpm.Chunks
	if len(chunks) == 0 {
		chunks = []Chunk{{Blob: rpm.Blob}}
	}
	fromRegistry := r.fromRegistry(rpm.File)
	var blobs []images.Blob
	var offset int64
	for _, chunk := range chunks {
		blob := oci.Section("", filepath.Join(r.Dir, rpm.File), offset, chunk.Blob)
		if fromRegistry {
			blob = r.store.Blob(IndexRepository, chunk.Digest, chunk.Size)
		}
		blob.MediaType = rpmchunk.RestType
		if chunk.Large {
			blob.MediaType = rpmchunk.FileType
		}
		blobs = append(blobs, blob)
		offset += chunk.Size
	}
	return blobs
}

// ChunksOf describes the blobs that make an RPM, for its entry.
func ChunksOf(blobs []images.Blob) (chunks []Chunk) {
	if len(blobs) == 1 {
		return nil
	}
	for _, blob := range blobs {
		chunks = append(chunks, Chunk{Blob: store.Blob{Digest: blob.Digest.String(), Size: blob.Size}, Large: blob.MediaType == rpmchunk.FileType})
	}
	return chunks
}

// SBOM returns the SBOM of an RPM that has one.
func (r *Release) SBOM(rpm RPM) images.Blob {
	if r.fromRegistry(rpm.SBOM.File) {
		return r.store.Blob(IndexRepository, rpm.SBOM.Digest, rpm.SBOM.Size)
	}
	return oci.FromFile("", filepath.Join(r.Dir, rpm.SBOM.File), rpm.SBOM.Blob)
}

func (rpm RPM) files() []File {
	if rpm.SBOM == nil {
		return []File{{rpm.File, rpm.Blob}}
	}
	return []File{{rpm.File, rpm.Blob}, *rpm.SBOM}
}

// needRPMs fails if the RPMs are neither in a folder nor in the registry.
func (r *Release) needRPMs() error {
	if r.RPMsApart && slices.ContainsFunc(r.AllRPMs(), func(rpm RPM) bool { return r.fromRegistry(rpm.File) }) {
		return problem.In(r.Path, "the registry does not keep this release's RPMs, as storeRPMs says").Hint("name the folder that has them, as in `caasrel pull --dir DIR`; a hotfix can start from what that writes")
	}
	return nil
}
