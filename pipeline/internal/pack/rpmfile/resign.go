package rpmfile

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	rpmutils "github.com/sassoftware/go-rpmutils"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/rpmchunk"
)

const (
	leadSize = 96
	// maxHeader is rpm's own limit.
	maxHeader = 256 << 20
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
	front, header, err := splitHeaders(ctx, rpm[0])
	if err != nil {
		return b, 0, fmt.Errorf("it is no RPM: %w", err)
	}
	tags, err := readTags(slices.Concat(front, header))
	if err != nil {
		return b, 0, fmt.Errorf("its header cannot be read: %w", err)
	}
	b = body{name: tags.Name, version: tags.Version, release: tags.Release, source: front[leadTypeOffset] == leadTypeSource, header: header, rawSize: tags.rawSize}
	b.payload = func(w io.Writer) error { return copyFrom(ctx, w, rpm, int64(len(front)+len(header))) }
	if stated := (Packed{Name: b.name, Version: b.version, Release: b.release, Arch: tags.Arch, Source: b.source}).FileName(); stated != fileName {
		return b, 0, fmt.Errorf("its header says that it is %s", stated)
	}
	payload := store.NewDigester()
	if err := b.payload(payload); err != nil {
		return b, 0, err
	}
	if store.Hex(payload.Blob().Digest) != tags.payloadDigest {
		return b, 0, errors.New("its payload is not the one that its header names")
	}
	b.packedSize = payload.Blob().Size
	expected, err := b.front(nil)
	if err == nil && !bytes.Equal(front, expected) {
		err = errors.New("its signature header is not that of an unsigned package from caasrel")
	}
	return b, int64(len(front)), err
}

// splitHeaders returns the lead with the signature header, and the main header.
func splitHeaders(ctx context.Context, first oci.Blob) (front, header []byte, err error) {
	content := oci.Join(ctx, []oci.Blob{first})
	defer content.Close()
	var read bytes.Buffer
	readHeader := func() error {
		const introSize, entrySize = 16, 16
		if _, err := io.CopyN(&read, content, introSize); err != nil {
			return err
		}
		counts := read.Bytes()[read.Len()-8:]
		size := entrySize*int64(binary.BigEndian.Uint32(counts)) + int64(binary.BigEndian.Uint32(counts[4:]))
		if size > maxHeader {
			return errors.New("a header is larger than rpm takes")
		}
		_, err := io.CopyN(&read, content, size)
		return err
	}
	if _, err := io.CopyN(&read, content, leadSize); err != nil {
		return nil, nil, err
	}
	if err := readHeader(); err != nil {
		return nil, nil, err
	}
	if _, err := io.CopyN(&read, content, int64(-read.Len()&7)); err != nil {
		return nil, nil, err
	}
	start := read.Len()
	err = readHeader()
	return read.Bytes()[:start], read.Bytes()[start:], err
}

type statedTags struct {
	*rpmutils.NEVRA
	payloadDigest string
	rawSize       int64
}

func readTags(headers []byte) (tags statedTags, err error) {
	// rpmutils trusts the offsets in a header.
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("%v", failure)
		}
	}()
	header, err := rpmutils.ReadHeader(bytes.NewReader(headers))
	if err != nil {
		return tags, err
	}
	if tags.NEVRA, err = header.GetNEVRA(); err != nil {
		return tags, err
	}
	if tags.payloadDigest, err = header.GetString(tagPayloadDigest); err != nil {
		return tags, err
	}
	tags.rawSize, err = header.PayloadSize()
	return tags, err
}
