package images

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/in-toto/in-toto-golang/in_toto"
	"github.com/sigstore/cosign/v2/pkg/oci/static"
	cosigntypes "github.com/sigstore/cosign/v2/pkg/types"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/store"
)

// signStatement returns the layer that holds a statement in a DSSE envelope. The envelope is
// written as it is read, since sigstore's signer holds six copies of what may be a very large SBOM.
func signStatement(header in_toto.StatementHeader, predicate json.RawMessage, key *Key) (Blob, error) {
	if predicate == nil {
		predicate = json.RawMessage("null")
	}
	if !json.Valid(predicate) {
		return Blob{}, errors.New("the predicate of the type " + header.PredicateType + " is no JSON")
	}
	opening, err := json.Marshal(header)
	if err != nil {
		return Blob{}, err
	}
	opening = append(bytes.TrimSuffix(opening, []byte("}")), `,"predicate":`...)
	payload := func() io.Reader {
		return io.MultiReader(bytes.NewReader(opening), bytes.NewReader(predicate), strings.NewReader("}"))
	}
	signer, err := key.signer()
	if err != nil {
		return Blob{}, err
	}
	const payloadType = cosigntypes.IntotoPayloadType
	preamble := fmt.Sprintf("DSSEv1 %d %s %d ", len(payloadType), payloadType, len(opening)+len(predicate)+len("}"))
	sig, err := signer.SignMessage(io.MultiReader(strings.NewReader(preamble), payload()))
	if err != nil {
		return Blob{}, err
	}
	envelope := func() io.Reader {
		return io.MultiReader(
			strings.NewReader(`{"payloadType":"`+payloadType+`","payload":"`),
			&base64Reader{plain: payload()},
			strings.NewReader(`","signatures":[{"keyid":"","sig":"`+base64.StdEncoding.EncodeToString(sig)+`"}]}`),
		)
	}
	digester := store.NewDigester()
	if _, err := io.Copy(digester, envelope()); err != nil {
		return Blob{}, err
	}
	layer := Blob{Open: func(context.Context) (io.ReadCloser, error) { return io.NopCloser(envelope()), nil }}
	layer.MediaType = cosigntypes.DssePayloadType
	layer.Digest = oci.Hash(digester.Blob().Digest)
	layer.Size = digester.Blob().Size
	layer.Annotations = map[string]string{static.SignatureAnnotationKey: "", typeAnnotation: header.PredicateType}
	return layer, nil
}

// base64Reader encodes what it reads.
type base64Reader struct {
	plain io.Reader
	// chunk has a multiple of three bytes, so that only the last one is padded.
	chunk   [3 << 13]byte
	encoded bytes.Buffer
}

func (r *base64Reader) Read(p []byte) (int, error) {
	if r.encoded.Len() == 0 {
		n, err := io.ReadFull(r.plain, r.chunk[:])
		if n == 0 {
			return 0, err
		}
		r.encoded.Reset()
		r.encoded.Write(base64.StdEncoding.AppendEncode(r.encoded.AvailableBuffer(), r.chunk[:n]))
	}
	return r.encoded.Read(p)
}
