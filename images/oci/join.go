package oci

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/caasrel/caasrel/internal/store"
)

// MediaType says what a blob holds.
type MediaType = types.MediaType

// FromFile returns the blob that a file should hold.
func FromFile(mediaType types.MediaType, path string, content store.Blob) Blob {
	return Blob{
		Descriptor: v1.Descriptor{MediaType: mediaType, Digest: Hash(content.Digest), Size: content.Size},
		Open:       func(context.Context) (io.ReadCloser, error) { return os.Open(path) },
	}
}

// Join returns the content of blobs, one after the other. It opens each only
// when it gets there, and does not check their digests.
func Join(ctx context.Context, blobs []Blob) io.ReadCloser { return &joined{ctx: ctx, rest: blobs} }

type joined struct {
	ctx     context.Context
	rest    []Blob
	current io.ReadCloser
}

func (j *joined) Read(p []byte) (int, error) {
	for j.current != nil || len(j.rest) > 0 {
		if err := context.Cause(j.ctx); err != nil {
			return 0, err
		}
		if j.current == nil {
			next, err := j.rest[0].Open(j.ctx)
			if err != nil {
				return 0, err
			}
			j.current = next
			j.rest = j.rest[1:]
		}
		n, err := j.current.Read(p)
		if errors.Is(err, io.EOF) {
			err = j.Close()
		}
		if n > 0 || err != nil {
			return n, err
		}
	}
	return 0, io.EOF
}

func (j *joined) Close() error {
	current := j.current
	if current == nil {
		return nil
	}
	j.current = nil
	return current.Close()
}

// Section returns the blob that a stretch of a file should hold.
func Section(mediaType types.MediaType, path string, offset int64, content store.Blob) Blob {
	blob := FromFile(mediaType, path, content)
	blob.Open = func(context.Context) (io.ReadCloser, error) {
		f, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		return struct {
			io.Reader
			io.Closer
		}{io.NewSectionReader(f, offset, content.Size), f}, nil
	}
	return blob
}

// NewArtifact makes an image whose layers are any blobs. They are labelled as
// tar layers, since some registries take nothing else. Some refuse a blob of no
// bytes, so those are left out.
func NewArtifact(blobs []Blob, annotations map[string]string) (*Artifact, error) {
	config := v1.ConfigFile{Architecture: "unknown", OS: "unknown", RootFS: v1.RootFS{Type: "layers"}}
	blobs = slices.DeleteFunc(slices.Clone(blobs), func(blob Blob) bool { return blob.Size == 0 })
	if len(blobs) == 0 {
		blobs = []Blob{InMemory("", emptyTar)}
	}
	var layers []Blob
	for _, blob := range blobs {
		if !slices.Contains(config.RootFS.DiffIDs, blob.Digest) {
			blob.Descriptor = v1.Descriptor{MediaType: types.OCIUncompressedLayer, Digest: blob.Digest, Size: blob.Size}
			layers = append(layers, blob)
			config.RootFS.DiffIDs = append(config.RootFS.DiffIDs, blob.Digest)
		}
	}
	raw, err := json.Marshal(config)
	if err != nil {
		return nil, err
	}
	return NewImage(raw, layers, annotations)
}

// Cached returns the blob as read from the cache if that has it, and from its own place otherwise.
func (b Blob) Cached(cache *store.Store) Blob {
	if _, ok := cache.Get(b.Digest.String()); ok {
		return b.Through(cache)
	}
	return b
}

// WithLayersOf returns the image with the digests, sizes and compression that another's layers have.
func (a *Artifact) WithLayersOf(other *Artifact) (*Artifact, error) {
	if len(other.Layers) == 0 {
		return a.withoutFiller()
	}
	layers := slices.Clone(a.Layers)
	for i, layer := range other.Layers[:min(len(layers), len(other.Layers))] {
		if layer.MediaType.IsDistributable() {
			layers[i].MediaType = layer.MediaType
		}
		layers[i].Digest = layer.Digest
		layers[i].Size = layer.Size
	}
	return NewImage(a.RawConfig, layers, nil)
}
