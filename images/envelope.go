package images

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/in-toto/in-toto-golang/in_toto"
	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	cosigntypes "github.com/sigstore/cosign/v2/pkg/types"
	sigstoredsse "github.com/sigstore/sigstore/pkg/signature/dsse"
)

// statement is an in-toto statement. Its predicate stays raw, because decoding
// would sort the keys and round large numbers.
type statement struct {
	in_toto.StatementHeader
	Predicate json.RawMessage `json:"predicate"`
}

// signEnvelope returns a statement in a signed DSSE envelope.
func signEnvelope(s statement, key *Key) ([]byte, error) {
	var payload bytes.Buffer
	encoder := json.NewEncoder(&payload)
	encoder.SetEscapeHTML(false) // The predicate must read back as it was given.
	if err := encoder.Encode(s); err != nil {
		return nil, fmt.Errorf("the predicate of the type %s is no JSON: %w", s.PredicateType, err)
	}
	payload.Truncate(payload.Len() - len("\n"))
	signer, err := key.signer()
	if err != nil {
		return nil, err
	}
	return sigstoredsse.WrapSigner(signer, cosigntypes.IntotoPayloadType).SignMessage(&payload)
}

// openEnvelope verifies a DSSE envelope, and returns its statement.
func openEnvelope(data []byte, key *PublicKey) (statement, error) {
	var s statement
	if err := sigstoredsse.WrapVerifier(key.verifier).VerifySignature(bytes.NewReader(data), nil); err != nil {
		return s, err
	}
	var envelope dsse.Envelope
	if err := json.Unmarshal(data, &envelope); err != nil {
		return s, err
	}
	payload, err := envelope.DecodeB64Payload()
	if err != nil {
		return s, err
	}
	err = json.Unmarshal(payload, &s)
	return s, err
}
