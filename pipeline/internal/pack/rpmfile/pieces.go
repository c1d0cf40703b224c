package rpmfile

import (
	"context"
	"io"

	"github.com/caasrel/caasrel/internal/oci"
	"github.com/caasrel/caasrel/internal/rpmpieces"
	"github.com/caasrel/caasrel/internal/store"
)

// Pieces returns the RPM as blobs of the cache, signed if signer is not nil.
func (p Packed) Pieces(cache *store.Store, signer Signer) (rpmpieces.RPM, error) {
	signedBy := ""
	if signer != nil {
		signedBy = signer.Fingerprint()
	}
	var pieces rpmpieces.RPM
	for i, piece := range p.Payload.Pieces {
		mediaType := oci.MediaType(rpmpieces.RestType)
		if i%2 == 1 { // The payload is cut around each large file.
			mediaType = rpmpieces.FileType
		}
		file, found := cache.Get(piece.Digest)
		if !found {
			return nil, damaged(cache, piece.Digest)
		}
		if p.isEnd(i) {
			var err error
			file, err = cache.Make(store.KeyOf("rpm piece", p, i, signedBy), func(w io.Writer) error { return p.writeEnd(cache, w, i, signer) })
			if err != nil {
				return nil, err
			}
		}
		pieces = append(pieces, oci.FromCache(cache, mediaType, file))
	}
	return pieces, nil
}

func (p Packed) isEnd(i int) bool { return i == 0 || i == len(p.Payload.Pieces)-1 }

// writeEnd writes the payload's first piece with all that precedes it, or its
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
	if err := p.Payload.Pieces[i].writeTo(cache, w); err != nil {
		return err
	}
	if i < len(p.Payload.Pieces)-1 {
		return nil
	}
	_, err := w.Write(p.Payload.Codec.Trailer(p.Payload.span()))
	return err
}

// Digest names the file that the result of Pieces makes.
func (p Packed) Digest(ctx context.Context, cache *store.Store, pieces rpmpieces.RPM) (store.Blob, error) {
	var whole store.Blob
	key := store.KeyOf("rpm digest", p, pieces[0].Digest)
	if cache.Recall(key, &whole) {
		return whole, nil
	}
	digester := store.NewDigester()
	for i, piece := range pieces {
		var err error
		if p.isEnd(i) {
			err = piece.CopyTo(ctx, digester)
		} else {
			err = p.Payload.Pieces[i].writeTo(cache, digester) // Its check is cheaper.
		}
		if err != nil {
			return whole, err
		}
	}
	cache.Remember(key, digester.Blob())
	return digester.Blob(), nil
}
