package images

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sigstore/cosign/v2/pkg/oci/static"
	cosigntypes "github.com/sigstore/cosign/v2/pkg/types"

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

// statement is an in-toto statement, and envelope the DSSE envelope that signs it.
type statement struct {
	Type          string          `json:"_type"`
	PredicateType string          `json:"predicateType"`
	Subject       []subject       `json:"subject"`
	Predicate     json.RawMessage `json:"predicate"`
}

type subject struct {
	Name   string `json:"name"`
	Digest struct {
		SHA256 string `json:"sha256"`
	} `json:"digest"`
}

type envelope struct {
	PayloadType string              `json:"payloadType"`
	Payload     []byte              `json:"payload"`
	Signatures  []envelopeSignature `json:"signatures"`
}

type envelopeSignature struct {
	KeyID string `json:"keyid"`
	Sig   string `json:"sig"`
}

// signedBytes is DSSE's encoding of what a signature covers.
func (e envelope) signedBytes() []byte {
	return fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(e.PayloadType), e.PayloadType, len(e.Payload), e.Payload)
}

const typeAnnotation = "predicateType"

func attestationTag(digest string) string {
	return strings.TrimSuffix(SignatureTag(digest), ".sig") + ".att"
}

func attestedBy(ctx context.Context, layers []Blob, digest, predicateType string, key *PublicKey) (bool, error) {
	return anyLayer(ctx, slices.DeleteFunc(slices.Clone(layers), func(l Blob) bool {
		return l.Annotations[typeAnnotation] != predicateType
	}), func(_ Blob, data []byte) bool {
		var e envelope
		var s statement
		return json.Unmarshal(data, &e) == nil &&
			slices.ContainsFunc(e.Signatures, func(sig envelopeSignature) bool { return key.Signed(e.signedBytes(), sig.Sig) }) &&
			json.Unmarshal(e.Payload, &s) == nil && s.PredicateType == predicateType &&
			slices.ContainsFunc(s.Subject, func(about subject) bool { return about.Digest.SHA256 == store.Hex(digest) })
	})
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
		if done, err := attestedBy(ctx, had, digest, claim.Type, key.PublicKey); err != nil {
			return err
		} else if done {
			continue
		}
		s := statement{Type: "https://in-toto.io/Statement/v0.1", PredicateType: claim.Type, Subject: []subject{{Name: p.Repository(name)}}}
		s.Subject[0].Digest.SHA256 = store.Hex(digest)
		if s.Predicate, err = claim.Predicate(ctx); err != nil {
			return err
		}
		layer, err := seal(s, key)
		if err != nil {
			return err
		}
		added = append(added, layer)
	}
	return p.attach(ctx, name, attestationTag(digest), had, added)
}

func seal(s statement, key *Key) (Blob, error) {
	payload, err := json.Marshal(s)
	if err != nil {
		return Blob{}, err
	}
	e := envelope{PayloadType: cosigntypes.IntotoPayloadType, Payload: payload}
	sig, err := key.Sign(e.signedBytes())
	if err != nil {
		return Blob{}, err
	}
	e.Signatures = []envelopeSignature{{Sig: sig}}
	data, err := json.Marshal(e)
	layer := oci.InMemory(cosigntypes.DssePayloadType, data)
	layer.Annotations = map[string]string{static.SignatureAnnotationKey: "", typeAnnotation: s.PredicateType}
	return layer, err
}

// VerifyAttestation fails unless key has attested a claim of that type about the digest.
func (p *Place) VerifyAttestation(ctx context.Context, name, digest, predicateType string, key *PublicKey) error {
	layers, err := p.attached(ctx, name, attestationTag(digest))
	if err != nil {
		return err
	}
	if ok, err := attestedBy(ctx, layers, digest, predicateType, key); ok || err != nil {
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
		if err := to.attach(ctx, name, tag, theirs, slices.DeleteFunc(ours, func(l Blob) bool {
			return slices.ContainsFunc(theirs, func(t Blob) bool { return t.Digest == l.Digest && maps.Equal(t.Annotations, l.Annotations) })
		})); err != nil {
			return err
		}
	}
	return nil
}
