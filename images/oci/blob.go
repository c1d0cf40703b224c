package oci

import (
	"bytes"
	"context"
	"errors"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/retry"
	"github.com/caasrel/caasrel/internal/store"
)

// InMemory returns a blob of data.
func InMemory(mediaType types.MediaType, data []byte) Blob {
	return Blob{
		Descriptor: v1.Descriptor{MediaType: mediaType, Digest: Hash(store.Digest(data)), Size: int64(len(data))},
		Open:       func(context.Context) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil },
	}
}

// FromCache returns a blob of the cache, which is dropped if it proves damaged.
func FromCache(cache *store.Store, mediaType types.MediaType, f store.File) Blob {
	return Blob{
		Descriptor: v1.Descriptor{MediaType: mediaType, Digest: Hash(f.Digest), Size: f.Size},
		Open:       func(context.Context) (io.ReadCloser, error) { return f.Open() },
		damaged:    func() { cache.Evict(f.Digest) },
	}
}

// ErrDamaged is in the chain of an error about bytes that do not match their digest.
var ErrDamaged = errors.New("does not match its digest")

func (b Blob) mismatch() error {
	if b.damaged == nil {
		return problem.New("the blob %s %w", b.Digest, ErrDamaged).Hint("get it again from where it was built")
	}
	b.damaged()
	return problem.New("the cache entry %s %w, and has been dropped", b.Digest, ErrDamaged).Hint("run the command again")
}

// CopyTo writes the blob once, and fails if it is not what its digest says.
func (b Blob) CopyTo(ctx context.Context, w io.Writer) error {
	r, err := b.Open(ctx)
	if err != nil {
		return err
	}
	defer r.Close()
	digester := store.NewDigester()
	if _, err := io.Copy(io.MultiWriter(w, digester, progress.Meter{Ctx: ctx}), io.LimitReader(r, b.Size+1)); err != nil {
		return err
	}
	if digester.Blob() != (store.Blob{Digest: b.Digest.String(), Size: b.Size}) {
		return b.mismatch()
	}
	return nil
}

// Check reads the blob, and fails if it is missing or damaged.
func (b Blob) Check(ctx context.Context) error {
	return retry.Do(ctx, "read "+b.Digest.String(), func() error { return b.CopyTo(ctx, io.Discard) })
}

// Bytes returns the content of a document.
func (b Blob) Bytes(ctx context.Context) ([]byte, error) {
	if b.Size > MaxDocument {
		return nil, problem.New("the document %s is larger than the limit of %d MiB", b.Digest, MaxDocument>>20).Hint("check that this is the image you meant")
	}
	var data bytes.Buffer
	err := retry.Do(ctx, "read "+b.Digest.String(), func() error {
		data.Reset()
		return b.CopyTo(ctx, &data)
	})
	return data.Bytes(), err
}

// Keep puts the blob in the cache, unless it is there.
func (b Blob) Keep(ctx context.Context, cache *store.Store) (store.File, error) {
	b.markDownload(cache)
	f, ok := cache.Get(b.Digest.String())
	if ok {
		return f, nil
	}
	progress.Expect(ctx, b.Size)
	err := retry.Do(ctx, "pull "+b.Digest.String(), func() (err error) {
		f, err = cache.Put(func(w io.Writer) error { return b.CopyTo(ctx, w) })
		return err
	})
	return f, err
}

func (b Blob) markDownload(cache *store.Store) {
	if b.MountSource != "" {
		cache.MarkDownload(b.Digest.String())
	}
}

// Through returns a blob that is downloaded into the cache when first opened, and read from there.
func (b Blob) Through(cache *store.Store) Blob {
	direct := b
	b.Open = func(ctx context.Context) (io.ReadCloser, error) {
		f, err := direct.Keep(ctx, cache)
		if err != nil {
			return nil, err
		}
		return f.Open()
	}
	b.damaged = func() { cache.Evict(b.Digest.String()) }
	return b
}

// Cached returns the blob as read from the cache if that has it, and from its source otherwise.
func (b Blob) Cached(cache *store.Store) Blob {
	b.markDownload(cache)
	if _, ok := cache.Get(b.Digest.String()); ok {
		return b.Through(cache)
	}
	return b
}
