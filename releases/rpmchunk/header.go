package rpmchunk

import (
	"bytes"
	"context"
	"io"

	rpmutils "github.com/sassoftware/go-rpmutils"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/store"
)

// Header is all that precedes a package's payload.
type Header struct {
	*rpmutils.RpmHeader
	// Front has the bytes of the lead and the signature header, and Main those of the main header.
	Front, Main []byte
}

// Header reads only the first chunk, which always holds the headers.
func (r RPM) Header(ctx context.Context) (Header, error) {
	stream := oci.Join(ctx, r[:1])
	defer stream.Close()
	var read bytes.Buffer
	tags, err := rpmutils.ReadHeader(io.TeeReader(stream, &read))
	if err != nil {
		return Header{}, err
	}
	span := tags.GetRange()
	return Header{tags, read.Bytes()[:span.Start], read.Bytes()[span.Start:span.End]}, nil
}

// HeaderDigest returns the digest of the main header, which holds that of the
// payload. So two RPMs that agree in it differ at most in their signatures.
func (r RPM) HeaderDigest(ctx context.Context) (string, error) {
	header, err := r.Header(ctx)
	if err != nil {
		return "", err
	}
	return store.Digest(header.Main), nil
}
