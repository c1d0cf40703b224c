package store

import (
	"context"
	"io"
)

// LargeFile is the size from which asking the remote cache is cheaper than redoing the work.
const LargeFile = 1 << 20

// Remote is a cache that machines share. It has what earlier builds made of large
// files: a layer, a chunk of an RPM, a program's answers. The interface is declared
// here so that the packages that use it need no network client; images/cache implements it.
//
// It is safe for concurrent use, and ignores files below LargeFile.
type Remote interface {
	// Get decodes a result that a trusted key has signed. Any failure counts as a miss.
	Get(ctx context.Context, key RemoteKey, result any) (RemoteBlob, bool)
	// Put offers a result, with the blob that it describes, if any, for the next release to store.
	Put(key RemoteKey, result any, made Blob)
}

// RemoteKey names one result. Results are filed under the large file that they were made of.
type RemoteKey struct {
	File Blob
	// Key must cover the file's digest, and all else that shapes the result.
	Key Key
}

// RemoteBlob is the blob that a result describes, in a registry that still has it.
type RemoteBlob struct {
	Blob
	// MountSource is the full name of its repository.
	MountSource string
	Open        func(context.Context) (io.ReadCloser, error)
}

// NoRemote is the Remote of a build with no registry. It finds and keeps nothing.
type NoRemote struct{}

// Get always misses.
func (NoRemote) Get(context.Context, RemoteKey, any) (RemoteBlob, bool) { return RemoteBlob{}, false }

// Put drops the result.
func (NoRemote) Put(RemoteKey, any, Blob) {}

// PutShared caches a result here, and offers it to the remote cache.
func (s *Store) PutShared(key RemoteKey, result any) {
	s.PutResult(key.Key, result)
	s.Remote.Put(key, result, Blob{})
}

// GetShared decodes a result from this cache, or else from the remote one.
func (s *Store) GetShared(ctx context.Context, key RemoteKey, result any) bool {
	if s.GetResult(key.Key, result) {
		return true
	}
	_, ok := s.Remote.Get(ctx, key, result)
	if ok {
		s.PutResult(key.Key, result)
	}
	return ok
}
