// Package notes lets a build use what an earlier one, on any machine, made of a
// large file: its layer, its piece of an RPM, its answers. It uses no network:
// the context has the book, and without one nothing is found or kept.
package notes

import (
	"context"
	"io"

	"github.com/caasrel/caasrel/internal/store"
)

// LargeFile is the size from which a note is cheaper than the work that it saves.
const LargeFile = 1 << 20

// Topic is one thing to know of a file. Key must cover the file's digest, and all else that shapes the result.
type Topic struct {
	File store.Blob
	Key  store.Key
}

// Stored is the blob that a note names, in a registry that still has it.
type Stored struct {
	store.Blob
	// MountSource is the full name of its repository.
	MountSource string
	Open        func(context.Context) (io.ReadCloser, error)
}

// Book holds notes. It is safe for concurrent use.
type Book interface {
	// Find decodes a result that a trusted key has signed. A failure counts as no note.
	Find(ctx context.Context, topic Topic, result any) (Stored, bool)
	// Add offers a result, with the blob that it describes, if any, for the next release to keep.
	Add(topic Topic, result any, made store.Blob)
}

type contextKey struct{}

// With returns a context that has a book.
func With(ctx context.Context, book Book) context.Context {
	return context.WithValue(ctx, contextKey{}, book)
}

// Find asks the context's book, if the file is large.
func Find(ctx context.Context, topic Topic, result any) (Stored, bool) {
	book, ok := ctx.Value(contextKey{}).(Book)
	if !ok || topic.File.Size < LargeFile {
		return Stored{}, false
	}
	return book.Find(ctx, topic, result)
}

// Add tells the context's book, if the file is large.
func Add(ctx context.Context, topic Topic, result any, made store.Blob) {
	if book, ok := ctx.Value(contextKey{}).(Book); ok && topic.File.Size >= LargeFile {
		book.Add(topic, result, made)
	}
}

// Kept reports whether the context has a book.
func Kept(ctx context.Context) bool { return ctx.Value(contextKey{}) != nil }
