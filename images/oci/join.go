package oci

import (
	"context"
	"errors"
	"io"
	"os"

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
