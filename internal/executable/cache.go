package executable

import (
	"context"
	"os"

	"github.com/caasrel/caasrel/internal/store"
)

func factsKey(file store.Blob) store.RemoteKey {
	return store.RemoteKey{File: file, Key: store.KeyOf("executable", file.Digest)}
}

func archKey(file store.Blob) store.RemoteKey {
	return store.RemoteKey{File: file, Key: store.KeyOf("processor", file.Digest)}
}

// Of describes a file that is not lazy, and offers the result to the remote cache.
func Of(cache *store.Store, file store.File) (Facts, error) {
	facts := OfHead(file.Head(HeadSize))
	if facts.ELF {
		content, err := os.Open(file.Path)
		if err != nil {
			return facts, err
		}
		defer content.Close()
		facts.readELF(content)
	}
	cache.Remote.Put(factsKey(file.Blob), facts, store.Blob{})
	return facts, nil
}

// Cached describes a lazy file, if the remote cache knows it.
func Cached(ctx context.Context, cache *store.Store, file store.Blob) (facts Facts, ok bool) {
	_, ok = cache.Remote.Get(ctx, factsKey(file), &facts)
	return facts, ok
}

// PutArch caches the processor of a large file, which is "" if it is no program.
func PutArch(cache *store.Store, file store.Blob, arch string) {
	cache.PutShared(archKey(file), arch)
}

// CachedArch returns what PutArch got, on this machine or another.
func CachedArch(ctx context.Context, cache *store.Store, file store.Blob) (arch string, ok bool) {
	ok = cache.GetShared(ctx, archKey(file), &arch)
	return arch, ok
}
