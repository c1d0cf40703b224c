package rpmfile

import (
	"crypto/sha1"
	"encoding/hex"
	"io"

	"github.com/google/rpmpack"

	"github.com/caasrel/caasrel/internal/store"
)

// Signer makes detached OpenPGP signatures.
type Signer interface {
	Sign(message func(io.Writer) error) ([]byte, error)
	IsRSA() bool
	Fingerprint() string
}

// body is all of a package that its signatures cover.
type body struct {
	name, version, release string
	source                 bool
	header                 []byte
	payload                func(io.Writer) error
	// packedSize and rawSize are the payload's, with and without compression.
	packedSize, rawSize int64
}

// front returns the lead and the signature header, signed if signer is not nil.
func (b body) front(signer Signer) ([]byte, error) {
	legacySum := sha1.Sum(b.header) // All that the rpm of EL7 checks a header by.
	tags := entries{
		sigSHA1:        rpmpack.EntryString(hex.EncodeToString(legacySum[:])),
		sigSHA256:      rpmpack.EntryString(store.Hex(store.Digest(b.header))),
		sigSize:        number(uint32(int64(len(b.header)) + b.packedSize)),
		sigPayloadSize: number(uint32(b.rawSize)),
	}
	if signer != nil {
		messages := map[int]func(io.Writer) error{sigDSA: b.writeHeader, sigGPG: b.write}
		if signer.IsRSA() {
			messages = map[int]func(io.Writer) error{sigRSA: b.writeHeader, sigPGP: b.write}
		}
		for tag, message := range messages {
			signature, err := signer.Sign(message)
			if err != nil {
				return nil, err
			}
			tags[tag] = rpmpack.EntryBytes(signature)
		}
	}
	front, _, err := headers(rpmpack.RPMMetaData{Name: b.name, Version: b.version, Release: b.release}, nil, tags)
	if err == nil && b.source {
		front[leadTypeOffset] = leadTypeSource
	}
	return front, err
}

func (b body) writeHeader(w io.Writer) error {
	_, err := w.Write(b.header)
	return err
}

func (b body) write(w io.Writer) error {
	if err := b.writeHeader(w); err != nil {
		return err
	}
	return b.payload(w)
}
