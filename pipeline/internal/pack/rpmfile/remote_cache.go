package rpmfile

import (
	"bufio"
	"cmp"
	"context"
	"hash/crc32"
	"io"
	"strconv"

	rpmutils "github.com/sassoftware/go-rpmutils"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/elfarch"
	"github.com/caasrel/caasrel/internal/executable"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/rpmchunk"
)

// chunkKey says "piece" because registries hold entries under such keys.
func chunkKey(file store.Blob, codec compress.Codec) store.RemoteKey {
	return store.RemoteKey{File: file, Key: store.KeyOf("payload piece", file.Digest, codec)}
}

// findChunk looks for a large file's chunk in the local cache, and then in the remote one.
// A remote chunk must be downloaded, because the RPM's header has the digest of the whole payload.
func findChunk(ctx context.Context, cache *store.Store, key store.RemoteKey, chunk *Chunk) bool {
	if cache.GetResult(key.Key, chunk) {
		if _, ok := cache.Get(chunk.Digest); ok {
			cache.Remote.Put(key, *chunk, chunk.Blob)
			return true
		}
	}
	stored, ok := cache.Remote.Get(ctx, key, chunk)
	if !ok {
		return false
	}
	if _, err := oci.FromRemote("", stored).Keep(ctx, cache); err != nil {
		return false
	}
	keepChunk(cache, key, *chunk)
	return true
}

func keepChunk(cache *store.Store, key store.RemoteKey, chunk Chunk) {
	cache.PutResult(key.Key, chunk)
	cache.Remote.Put(key, chunk, chunk.Blob)
}

// CacheChunks adds the large files of an RPM to the remote cache. It compresses each again, because
// the job that built the RPM is untrusted. An RPM that cannot be read adds nothing.
func CacheChunks(ctx context.Context, cache *store.Store, rpm rpmchunk.RPM) {
	if len(rpm) == 1 {
		return
	}
	codec, err := codecOf(ctx, rpm)
	if err != nil {
		return
	}
	_ = rpm.Walk(ctx, func(f rpmchunk.File, open func() (io.Reader, error)) error {
		if f.Size < rpmchunk.LargeFile {
			return nil
		}
		var chunk Chunk
		key := chunkKey(f.Blob, codec)
		if _, cached := cache.Remote.Get(ctx, key, &chunk); cached {
			return nil
		}
		opened, err := open()
		if err != nil {
			return err
		}
		content := bufio.NewReader(opened)
		head, _ := content.Peek(elfarch.HeadSize) // The copy reports a failure.
		arch := elfarch.Of(head)
		digester := store.NewDigester()
		check := crc32.NewIEEE()
		span, err := codec.Blocks(ctx, io.MultiWriter(digester, check), func(w io.Writer) error { return store.CopyVerified(w, content, f.Blob) })
		if err == nil {
			cache.Remote.Put(key, Chunk{digester.Blob(), span, check.Sum32()}, digester.Blob())
			executable.PutArch(cache, f.Blob, arch)
		}
		return err
	})
}

// codecOf returns the compression that a package's header states.
func codecOf(ctx context.Context, rpm rpmchunk.RPM) (compress.Codec, error) {
	header, err := rpm.Header(ctx)
	if err != nil {
		return compress.Codec{}, err
	}
	format, formatErr := header.GetString(rpmutils.PAYLOADCOMPRESSOR)
	flags, flagsErr := header.GetString(tagPayloadFlags)
	level, levelErr := strconv.Atoi(flags)
	return compress.Codec{Format: compress.Format(format), Level: level}, cmp.Or(formatErr, flagsErr, levelErr)
}
