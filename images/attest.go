package images

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/in-toto/in-toto-golang/in_toto"
	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	"github.com/sigstore/cosign/v2/pkg/oci/static"
	cosigntypes "github.com/sigstore/cosign/v2/pkg/types"
	sigstoredsse "github.com/sigstore/sigstore/pkg/signature/dsse"

	"github.com/caasrel/caasrel/internal/oci"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
)

// Attestation is a claim about an image. Predicate is called only if the place
// does not have the claim yet.
type Attestation struct {
	Type      string
	Predicate func(context.Context) (json.RawMessage, error)
}

const typeAnnotation = "predicateType"

func attestationTag(digest string) string {
	return strings.TrimSuffix(SignatureTag(digest), ".sig") + ".att"
}

// attestedBy reports whether one of the layers is key's claim of that type about the digest.
func attestedBy(ctx context.Context, layers []Blob, digest, predicateType string, key *PublicKey) (bool, error) {
	var ofType []Blob
	for _, layer := range layers {
		if layer.Annotations[typeAnnotation] == predicateType {
			ofType = append(ofType, layer)
		}
	}
	return anyLayer(ctx, ofType, func(_ Blob, envelope []byte) bool {
		header, err := openEnvelope(envelope, key)
		if err != nil || header.PredicateType != predicateType {
			return false
		}
		return slices.ContainsFunc(header.Subject, func(subject in_toto.Subject) bool {
			return subject.Digest["sha256"] == store.Hex(digest)
		})
	})
}

// openEnvelope verifies a DSSE envelope, and returns its statement without the
// predicate, which may be large.
func openEnvelope(data []byte, key *PublicKey) (in_toto.StatementHeader, error) {
	var header in_toto.StatementHeader
	if err := sigstoredsse.WrapVerifier(key.verifier).VerifySignature(bytes.NewReader(data), nil); err != nil {
		return header, err
	}
	var envelope dsse.Envelope
	if err := json.Unmarshal(data, &envelope); err != nil {
		return header, err
	}
	payload, err := envelope.DecodeB64Payload()
	if err != nil {
		return header, err
	}
	err = json.Unmarshal(payload, &header)
	return header, err
}

// Attest makes sure that key has attested each claim about a digest. All are
// written at once, because a registry with immutable tags takes one write.
func (p *Place) Attest(ctx context.Context, name, digest string, key *Key, claims []Attestation) error {
	had, err := p.attached(ctx, name, attestationTag(digest))
	if err != nil {
		return err
	}
	var added []Blob
	for _, claim := range claims {
		done, err := attestedBy(ctx, had, digest, claim.Type, key.PublicKey)
		if err != nil {
			return err
		}
		if done {
			continue
		}
		predicate, err := claim.Predicate(ctx)
		if err != nil {
			return err
		}
		subject := in_toto.Subject{Name: p.Repository(name), Digest: map[string]string{"sha256": store.Hex(digest)}}
		header := in_toto.StatementHeader{Type: in_toto.StatementInTotoV01, PredicateType: claim.Type, Subject: []in_toto.Subject{subject}}
		layer, err := signStatement(in_toto.Statement{StatementHeader: header, Predicate: predicate}, key)
		if err != nil {
			return err
		}
		added = append(added, layer)
	}
	return p.attach(ctx, name, attestationTag(digest), had, added)
}

// signStatement returns the layer that holds a statement in a DSSE envelope.
func signStatement(statement in_toto.Statement, key *Key) (Blob, error) {
	payload, err := json.Marshal(statement)
	if err != nil {
		return Blob{}, err
	}
	signer, err := key.signer()
	if err != nil {
		return Blob{}, err
	}
	envelope, err := sigstoredsse.WrapSigner(signer, cosigntypes.IntotoPayloadType).SignMessage(bytes.NewReader(payload))
	if err != nil {
		return Blob{}, err
	}
	layer := oci.InMemory(cosigntypes.DssePayloadType, envelope)
	layer.Annotations = map[string]string{static.SignatureAnnotationKey: "", typeAnnotation: statement.PredicateType}
	return layer, nil
}

// VerifyAttestation fails unless key has attested a claim of that type about the digest.
func (p *Place) VerifyAttestation(ctx context.Context, name, digest, predicateType string, key *PublicKey) error {
	layers, err := p.attached(ctx, name, attestationTag(digest))
	if err != nil {
		return err
	}
	attested, err := attestedBy(ctx, layers, digest, predicateType, key)
	if attested || err != nil {
		return err
	}
	return problem.New("%s has no %s attestation by this key", p.Reference(name, digest), predicateType).
		Hint("check the key; running the build again attests what is missing")
}

// Copy puts one of the place's artifacts in another by digest, with the
// signatures and attestations of each manifest. It sets no tag of the artifact.
func (p *Place) Copy(ctx context.Context, to *Place, name string, a *Artifact) error {
	if err := to.Put(ctx, name, a); err != nil {
		return err
	}
	for _, digest := range a.Digests() {
		if err := p.copyAttached(ctx, to, name, digest); err != nil {
			return err
		}
	}
	return nil
}

// copyAttached gives to the signatures and attestations of a digest that it lacks.
func (p *Place) copyAttached(ctx context.Context, to *Place, name, digest string) error {
	for _, tag := range []string{SignatureTag(digest), attestationTag(digest)} {
		ours, err := p.attached(ctx, name, tag)
		if err != nil {
			return err
		}
		theirs, err := to.attached(ctx, name, tag)
		if err != nil {
			return err
		}
		lacking := slices.DeleteFunc(ours, func(layer Blob) bool { return hasLayer(theirs, layer) })
		if err := to.attach(ctx, name, tag, theirs, lacking); err != nil {
			return err
		}
	}
	return nil
}

// hasLayer compares annotations too: two keys' signatures of an image differ only there.
func hasLayer(layers []Blob, wanted Blob) bool {
	return slices.ContainsFunc(layers, func(layer Blob) bool {
		return layer.Digest == wanted.Digest && maps.Equal(layer.Annotations, wanted.Annotations)
	})
}
