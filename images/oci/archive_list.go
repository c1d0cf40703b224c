package oci

import (
	"context"
	"errors"
	"path"

	"github.com/caasrel/caasrel/internal/store"
)

// Archived is an image as it lies in an archive.
type Archived struct {
	// Tags are those that `docker load` gives it, and ID is the digest of its configuration.
	Tags   []string
	ID     string
	Layers []Blob
}

// ListArchive returns every image of what `docker save` wrote, or of an OCI archive. Their layers go to the cache as they are.
func ListArchive(ctx context.Context, cache *store.Store, file store.File) (all []Archived, err error) {
	files, err := unpack(ctx, cache, file)
	if err != nil {
		return nil, err
	}
	descriptors, err := files.descriptors()
	if err != nil {
		return nil, err
	}
	for _, d := range descriptors {
		config, err := files.document(d.Config)
		if err != nil {
			return nil, err
		}
		// BuildKit stores attestations as images of this architecture.
		if (&Artifact{RawConfig: config}).Platform().Architecture == "unknown" {
			continue
		}
		image := Archived{Tags: d.RepoTags, ID: store.Digest(config)}
		for _, name := range d.Layers {
			layer, ok := files[path.Clean(name)]
			if !ok {
				return nil, errors.New("it lacks the layer " + name)
			}
			image.Layers = append(image.Layers, FromCache(cache, compressedType(layer), layer))
		}
		all = append(all, image)
	}
	return all, nil
}
