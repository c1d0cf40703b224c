package oci

import (
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/notes"
	"github.com/caasrel/caasrel/internal/store"
)

// FromNote returns a blob that a registry has. It is downloaded only if it is read.
func FromNote(mediaType types.MediaType, stored notes.Stored) Blob {
	descriptor := v1.Descriptor{MediaType: mediaType, Digest: Hash(stored.Digest), Size: stored.Size}
	return Blob{Descriptor: descriptor, Open: stored.Open, Home: stored.Home}
}

// layerTopic files a layer under its first large file. A layer of small files has no note.
func layerTopic(files []File, codec compress.Codec) notes.Topic {
	i := slices.IndexFunc(files, func(f File) bool { return f.Content.Size >= ownLayer })
	if i < 0 {
		return notes.Topic{}
	}
	// Only what the tar holds counts, so that whoever reads the layer finds the same key.
	written := slices.Clone(files)
	for j := range written {
		written[j].Yields = false
	}
	return notes.Topic{File: files[i].Content.Blob, Key: store.KeyOf("layer", written, codec)}
}
