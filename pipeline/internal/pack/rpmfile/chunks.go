package rpmfile

import (
	"context"
	"io"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/rpmchunk"
)

// Chunks returns the RPM as blobs of the cache, signed if signer is not nil.
func (p Packed) Chunks(cache *store.Store, signer Signer) (rpmchunk.RPM, error) {
	signedBy := ""
	if signer != nil {
		signedBy = signer.Fingerprint()
	}
	var chunks rpmchunk.RPM
	for i, chunk := range p.Payload.Chunks {
		mediaType := oci.MediaType(rpmchunk.RestType)
		if i%2 == 1 { // The payload is cut around each large file.
			mediaType = rpmchunk.FileType
		}
		file, found := cache.Get(chunk.Digest)
		if !found {
			return nil, damaged(cache, chunk.Digest)
		}
		if p.isEnd(i) {
			var err error
			file, err = cache.Make(store.KeyOf("rpm piece", p, i, signedBy), func(w io.Writer) error { return p.writeEnd(cache, w, i, signer) })
			if err != nil {
				return nil, err
			}
		}
		chunks = append(chunks, oci.FromCache(cache, mediaType, file))
	}
	return chunks, nil
}

func (p Packed) isEnd(i int) bool { return i == 0 || i == len(p.Payload.Chunks)-1 }

// writeEnd writes the payload's first chunk with all that precedes it, or its
// last with all that follows.
func (p Packed) writeEnd(cache *store.Store, w io.Writer, i int, signer Signer) error {
	if i == 0 {
		if err := p.writeHeaders(cache, w, signer); err != nil {
			return err
		}
		if _, err := w.Write(p.Payload.Codec.Header()); err != nil {
			return err
		}
	}
	if err := p.Payload.Chunks[i].writeTo(cache, w); err != nil {
		return err
	}
	if i < len(p.Payload.Chunks)-1 {
		return nil
	}
	_, err := w.Write(p.Payload.Codec.Trailer(p.Payload.span()))
	return err
}

// Digest returns the digest and size of the file that the result of Chunks makes.
func (p Packed) Digest(ctx context.Context, cache *store.Store, chunks rpmchunk.RPM) (store.Blob, error) {
	var whole store.Blob
	key := store.KeyOf("rpm digest", p, chunks[0].Digest)
	if cache.GetResult(key, &whole) {
		return whole, nil
	}
	digester := store.NewDigester()
	for i, chunk := range chunks {
		var err error
		if p.isEnd(i) {
			err = chunk.CopyTo(ctx, digester)
		} else {
			err = p.Payload.Chunks[i].writeTo(cache, digester) // Its CRC is cheaper than a second SHA-256.
		}
		if err != nil {
			return whole, err
		}
	}
	cache.PutResult(key, digester.Blob())
	return digester.Blob(), nil
}
