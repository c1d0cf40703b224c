package rpmfile

import (
	"cmp"
	"hash/crc32"
	"io"
	"strconv"

	rpmutils "github.com/sassoftware/go-rpmutils"

	"context"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/notes"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/rpmchunk"
)

func chunkKey(file store.Blob, codec compress.Codec) notes.Topic {
	return notes.Topic{File: file, Key: store.KeyOf("payload piece", file.Digest, codec)}
}

// findChunk looks for a large file's piece in the cache, and then in the registry.
// A download is still needed there, since the RPM's header has the payload's digest.
func findChunk(ctx context.Context, cache *store.Store, topic notes.Topic, chunk *Chunk) bool {
	if cache.GetResult(topic.Key, chunk) {
		if _, ok := cache.Get(chunk.Digest); ok {
			notes.Add(ctx, topic, *chunk, chunk.Blob)
			return true
		}
	}
	stored, ok := notes.Find(ctx, topic, chunk)
	if !ok {
		return false
	}
	if _, err := oci.FromRemote("", stored).Keep(ctx, cache); err != nil {
		return false
	}
	keepChunk(ctx, cache, topic, *chunk)
	return true
}

func keepChunk(ctx context.Context, cache *store.Store, topic notes.Topic, chunk Chunk) {
	cache.PutResult(topic.Key, chunk)
	notes.Add(ctx, topic, chunk, chunk.Blob)
}

// CacheChunks compresses each large file of a package that has no note, so that the note
// rests on nobody's word. A package that cannot be read so gets no notes.
func CacheChunks(ctx context.Context, rpm rpmchunk.RPM) {
	if len(rpm) == 1 {
		return
	}
	defer func() { _ = recover() }() // rpmutils trusts the offsets in a header.
	codec, err := codecOf(ctx, rpm[0])
	if err != nil {
		return
	}
	_ = rpm.Walk(ctx, func(f rpmchunk.File, open func() (io.Reader, error)) error {
		if f.Size < rpmchunk.LargeFile {
			return nil
		}
		var chunk Chunk
		topic := chunkKey(f.Blob, codec)
		if _, noted := notes.Find(ctx, topic, &chunk); noted {
			return nil
		}
		content, err := open()
		if err != nil {
			return err
		}
		digester := store.NewDigester()
		check := crc32.NewIEEE()
		span, err := codec.Blocks(ctx, io.MultiWriter(digester, check), func(w io.Writer) error { return store.CopyVerified(w, content, f.Blob) })
		if err == nil {
			notes.Add(ctx, topic, Chunk{digester.Blob(), span, check.Sum32()}, digester.Blob())
		}
		return err
	})
}

// codecOf returns the compression that a package's header states.
func codecOf(ctx context.Context, first oci.Blob) (compress.Codec, error) {
	stream := oci.Join(ctx, []oci.Blob{first})
	defer stream.Close()
	header, err := rpmutils.ReadHeader(stream)
	if err != nil {
		return compress.Codec{}, err
	}
	format, formatErr := header.GetString(tagPayloadCompressor)
	flags, flagsErr := header.GetString(tagPayloadFlags)
	level, levelErr := strconv.Atoi(flags)
	return compress.Codec{Format: compress.Format(format), Level: level}, cmp.Or(formatErr, flagsErr, levelErr)
}
