package rpmfile

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"io"

	rpmutils "github.com/sassoftware/go-rpmutils"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/rpmchunk"
)

// Adopt takes an RPM that rpmbuild wrote into the cache. Its header and payload stay as they are. Its
// signature header is written anew, as for any other package, so that it is signed in the same way.
func Adopt(ctx context.Context, cache *store.Store, file store.File) (Packed, error) {
	rpm := rpmchunk.RPM{oci.FromFile(rpmchunk.RestType, file.Path, file.Blob)}
	header, err := rpm.Header(ctx)
	if err != nil {
		return Packed{}, err
	}
	id, idErr := header.GetNEVRA()
	rawSize, sizeErr := header.PayloadSize()
	if err := cmp.Or(idErr, sizeErr); err != nil {
		return Packed{}, err
	}
	if max(rawSize, file.Size) > MaxSize {
		return Packed{}, TooLarge(problem.Pos{}, id.Name)
	}
	if algorithm, _ := header.GetInt(rpmutils.FILEDIGESTALGO); header.HasTag(rpmutils.BASENAMES) && algorithm != rpmutils.PGPHASHALGO_SHA256 {
		return Packed{}, problem.New("its files' digests are not SHA-256").Hint("remove the definition of %%_binary_filedigest_algorithm")
	}
	check := crc32.NewIEEE()
	payload, payloadErr := cache.Put(func(w io.Writer) error {
		return copyFrom(ctx, io.MultiWriter(w, check), rpm, int64(len(header.Front)+len(header.Main)))
	})
	main, headerErr := cache.PutBytes(header.Main)
	// The payload is compressed already, so it is one chunk with nothing around it.
	chunk := Chunk{Blob: payload.Blob, Span: compress.Span{Raw: rawSize, Packed: payload.Size}, Check: check.Sum32()}
	return Packed{
		Name: id.Name, Version: id.Version, Release: id.Release, Arch: id.Arch, Header: main.Blob, Source: header.Front[leadTypeOffset] == leadTypeSource,
		Payload: Payload{Codec: compress.Codec{Format: compress.None}, Chunks: []Chunk{chunk}, Whole: payload.Blob},
	}, errors.Join(payloadErr, headerErr)
}
