package rpmfile

import (
	"context"

	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/notes"
	"github.com/caasrel/caasrel/internal/oci"
	"github.com/caasrel/caasrel/internal/store"
)

func pieceTopic(file store.Blob, codec compress.Codec) notes.Topic {
	return notes.Topic{File: file, Key: store.KeyOf("payload piece", file.Digest, codec)}
}

// findPiece looks for a large file's piece in the cache, and then in the registry.
// A download is still needed there, since the RPM's header has the payload's digest.
func findPiece(ctx context.Context, cache *store.Store, topic notes.Topic, piece *Piece) bool {
	if cache.Recall(topic.Key, piece) {
		if _, ok := cache.Get(piece.Digest); ok {
			notes.Add(ctx, topic, *piece, piece.Blob)
			return true
		}
	}
	stored, ok := notes.Find(ctx, topic, piece)
	if !ok {
		return false
	}
	if _, err := oci.FromNote("", stored).Keep(ctx, cache); err != nil {
		return false
	}
	keepPiece(ctx, cache, topic, *piece)
	return true
}

func keepPiece(ctx context.Context, cache *store.Store, topic notes.Topic, piece Piece) {
	cache.Remember(topic.Key, piece)
	notes.Add(ctx, topic, piece, piece.Blob)
}
