package history

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/internal/oci"
	"github.com/caasrel/caasrel/internal/places"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/rpmpieces"
	"github.com/caasrel/caasrel/internal/store"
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

// Place returns where the release's images are.
func (r *Release) Place() *places.Place { return r.place }

// stores reports whether the release's registry should have its files.
func (r *Release) stores() bool {
	hasBuilds := slices.ContainsFunc(r.Components, func(c Component) bool { return len(c.Builds) > 0 })
	return r.inRegistry || !r.inFolder && (hasBuilds || r.BuiltFor != nil)
}

// fromRegistry reports whether a file has to be read from the registry.
func (r *Release) fromRegistry(file string) bool {
	if r.Dir == "" {
		return true
	}
	_, err := os.Lstat(filepath.Join(r.Dir, file))
	return errors.Is(err, fs.ErrNotExist) && r.stores()
}

// HasRPM reports whether an RPM and its SBOM can be read: from the folder with the right digests, or from the registry.
func (r *Release) HasRPM(ctx context.Context, rpm RPM, cache *store.Store) (bool, error) {
	if r.fromRegistry(rpm.File) {
		// The record cannot say: a later release may have stored it, and a clean-up may have taken it.
		blobs := r.Pieces(rpm)
		if rpm.SBOM != nil && r.fromRegistry(rpm.SBOM.File) {
			blobs = append(blobs, r.SBOM(rpm))
		}
		return r.place.HasBlobs(ctx, MarkerRepository, blobs)
	}
	return !slices.ContainsFunc(rpm.files(), func(want File) bool {
		present, err := cache.Hash(ctx, filepath.Join(r.Dir, want.File))
		return err != nil || present.Blob != want.Blob
	}), nil
}

// Pieces returns the blobs that make an RPM when joined.
func (r *Release) Pieces(rpm RPM) []places.Blob {
	pieces := rpm.Pieces
	if len(pieces) == 0 {
		pieces = []Piece{{Blob: rpm.Blob}}
	}
	fromRegistry := r.fromRegistry(rpm.File)
	var blobs []places.Blob
	var offset int64
	for _, piece := range pieces {
		blob := oci.Section("", filepath.Join(r.Dir, rpm.File), offset, piece.Blob)
		if fromRegistry {
			blob = r.place.Blob(MarkerRepository, piece.Digest, piece.Size)
		}
		blob.MediaType = rpmpieces.RestType
		if piece.Large {
			blob.MediaType = rpmpieces.FileType
		}
		blobs = append(blobs, blob)
		offset += piece.Size
	}
	return blobs
}

// PiecesOf describes the blobs that make an RPM, for its entry.
func PiecesOf(blobs []places.Blob) (pieces []Piece) {
	if len(blobs) == 1 {
		return nil
	}
	for _, blob := range blobs {
		pieces = append(pieces, Piece{Blob: store.Blob{Digest: blob.Digest.String(), Size: blob.Size}, Large: blob.MediaType == rpmpieces.FileType})
	}
	return pieces
}

// SBOM returns the SBOM of an RPM that has one.
func (r *Release) SBOM(rpm RPM) places.Blob {
	if r.fromRegistry(rpm.SBOM.File) {
		return r.place.Blob(MarkerRepository, rpm.SBOM.Digest, rpm.SBOM.Size)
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
		return problem.In(r.Path, "the registry does not keep this release's RPMs, as storeRPMs says").Hint("name the folder that has them with --dir")
	}
	return nil
}
