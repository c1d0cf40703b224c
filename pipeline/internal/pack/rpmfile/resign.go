package rpmfile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	rpmutils "github.com/sassoftware/go-rpmutils"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/rpmchunk"
)

// Sign returns an unsigned package of caasrel's as a signed build would have
// written it. It first checks that the package is whole, and is the one that
// its file name says. With no signer it only checks.
func Sign(ctx context.Context, cache *store.Store, unsigned rpmchunk.RPM, fileName string, signer Signer) (rpmchunk.RPM, error) {
	b, frontSize, err := readBody(ctx, unsigned, fileName)
	if err != nil || signer == nil {
		return unsigned, err
	}
	front, err := b.front(signer)
	if err != nil {
		return nil, err
	}
	first, err := cache.Put(func(w io.Writer) error {
		if _, err := w.Write(front); err != nil {
			return err
		}
		return copyFrom(ctx, w, unsigned[:1], frontSize)
	})
	return slices.Concat(rpmchunk.RPM{oci.FromCache(cache, rpmchunk.RestType, first)}, unsigned[1:]), err
}

func copyFrom(ctx context.Context, w io.Writer, chunks rpmchunk.RPM, offset int64) error {
	content := oci.Join(ctx, chunks)
	defer content.Close()
	if _, err := io.CopyN(io.Discard, content, offset); err != nil {
		return err
	}
	_, err := io.Copy(w, content)
	return err
}

func readBody(ctx context.Context, rpm rpmchunk.RPM, fileName string) (b body, frontSize int64, err error) {
	header, err := rpm.Header(ctx)
	if err != nil {
		return b, 0, fmt.Errorf("it is no RPM: %w", err)
	}
	id, idErr := header.GetNEVRA()
	payloadDigest, digestErr := header.GetString(rpmutils.PAYLOADDIGEST)
	rawSize, sizeErr := header.PayloadSize()
	if err := cmp.Or(idErr, digestErr, sizeErr); err != nil {
		return b, 0, fmt.Errorf("its header cannot be read: %w", err)
	}
	front := header.Front
	b = body{name: id.Name, version: id.Version, release: id.Release, source: front[leadTypeOffset] == leadTypeSource, header: header.Main, rawSize: rawSize}
	b.payload = func(w io.Writer) error { return copyFrom(ctx, w, rpm, int64(len(front)+len(header.Main))) }
	if stated := (Packed{Name: b.name, Version: b.version, Release: b.release, Arch: id.Arch, Source: b.source}).FileName(); stated != fileName {
		return b, 0, fmt.Errorf("its header says that it is %s", stated)
	}
	payload := store.NewDigester()
	if err := b.payload(payload); err != nil {
		return b, 0, err
	}
	if store.Hex(payload.Blob().Digest) != payloadDigest {
		return b, 0, errors.New("its payload is not the one that its header names")
	}
	b.packedSize = payload.Blob().Size
	expected, err := b.front(nil)
	if err == nil && !bytes.Equal(front, expected) {
		err = errors.New("its signature header is not that of an unsigned package from caasrel")
	}
	return b, int64(len(front)), err
}
