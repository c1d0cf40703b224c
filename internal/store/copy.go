package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
)

// HashCopy is HashOnce for a file that may be a copy of original, which may be zero.
// Comparing the two is quicker than hashing, and ends at the first difference.
func HashCopy(ctx context.Context, path string, original File) (File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return File{}, err
	}
	if original.Path != "" && info.Mode().IsRegular() && info.Size() == original.Size {
		f := File{Blob: original.Blob, Path: path, state: &state{stamp: stampOf(info)}}
		if sameBytes(ctx, f, original) {
			return f, nil
		}
	}
	return hashFile(ctx, path, info)
}

// sameBytes is false too if either file cannot be read, or has changed since it was looked at.
func sameBytes(ctx context.Context, a, b File) bool {
	r, err := a.Open()
	if err != nil {
		return false
	}
	defer r.Close()
	buffer := buffers.Get().(*[128 << 10]byte)
	defer buffers.Put(buffer)
	if b.CopyTo(comparer{ctx, r, buffer[:]}) != nil {
		return false
	}
	_, err = r.Read(buffer[:1])
	return errors.Is(err, io.EOF)
}

// comparer fails a write that is not what comes next in a reader.
type comparer struct {
	ctx    context.Context
	r      io.Reader
	buffer []byte
}

func (c comparer) Write(p []byte) (int, error) {
	next := c.buffer[:len(p)]
	if _, err := io.ReadFull(c.r, next); err != nil {
		return 0, err
	}
	if !bytes.Equal(p, next) {
		return 0, ErrMismatch
	}
	return len(p), context.Cause(c.ctx)
}
