package images

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/in-toto/in-toto-golang/in_toto"
	"github.com/sigstore/cosign/v2/pkg/oci/static"
	cosigntypes "github.com/sigstore/cosign/v2/pkg/types"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
)

// Attestation is a signed statement about an image, such as its SBOM. Predicate
// may be slow, so it is called only if the store lacks the attestation.
type Attestation struct {
	Type      string
	Predicate func(context.Context) (json.RawMessage, error)
}

// ErrUnattested is in the chain of an error about an attestation that no trusted key has made.
var ErrUnattested = errors.New("attestation by this key")

const typeAnnotation = "predicateType"

func attestationTag(digest string) string { return fallbackTag(digest) + attestationSuffix }

// predicateBy returns the predicate of a type that key has attested about the digest,
// or nil if no layer has one.
func predicateBy(ctx context.Context, layers []Blob, digest, predicateType string, key *PublicKey) (predicate json.RawMessage, err error) {
	var ofType []Blob
	for _, layer := range layers {
		if layer.Annotations[typeAnnotation] == predicateType {
			ofType = append(ofType, layer)
		}
	}
	isSubject := func(subject in_toto.Subject) bool { return subject.Digest["sha256"] == store.Hex(digest) }
	_, err = anyLayer(ctx, ofType, func(_ Blob, envelope []byte) bool {
		s, err := openEnvelope(envelope, key)
		if err == nil && s.PredicateType == predicateType && slices.ContainsFunc(s.Subject, isSubject) {
			predicate = s.Predicate
		}
		return predicate != nil
	})
	return predicate, err
}

// Attest makes sure that key has made each attestation about a digest. All are
// written at once, because a registry with immutable tags takes one write.
func (s *Store) Attest(ctx context.Context, name, digest string, key *Key, attestations []Attestation) error {
	tag := sharedTag{s, name, digest, attestationSuffix}
	had, err := tag.read(ctx)
	if err != nil {
		return err
	}
	attestations, err = notAmong(ctx, had.entries, digest, key.PublicKey, attestations)
	if len(attestations) == 0 || err != nil {
		return err
	}
	added, err := tag.unlisted(ctx, had)
	if err != nil {
		return err
	}
	if attestations, err = notAmong(ctx, added, digest, key.PublicKey, attestations); err != nil {
		return err
	}
	for _, attestation := range attestations {
		predicate, err := attestation.Predicate(ctx)
		if err != nil {
			return err
		}
		subject := in_toto.Subject{Name: s.Repository(name), Digest: map[string]string{"sha256": store.Hex(digest)}}
		header := in_toto.StatementHeader{Type: in_toto.StatementInTotoV01, PredicateType: attestation.Type, Subject: []in_toto.Subject{subject}}
		envelope, err := signEnvelope(statement{header, predicate}, key)
		if err != nil {
			return err
		}
		layer := oci.InMemory(cosigntypes.DssePayloadType, envelope)
		layer.Annotations = map[string]string{static.SignatureAnnotationKey: "", typeAnnotation: attestation.Type}
		added = append(added, layer)
	}
	_, err = tag.add(ctx, had, list{entries: added}, Signer{Key: key})
	return err
}

// notAmong returns the attestations that key has made in none of the layers.
func notAmong(ctx context.Context, layers []Blob, digest string, key *PublicKey, attestations []Attestation) (missing []Attestation, err error) {
	for _, attestation := range attestations {
		known, err := predicateBy(ctx, layers, digest, attestation.Type, key)
		if err != nil {
			return nil, err
		}
		if known == nil {
			missing = append(missing, attestation)
		}
	}
	return missing, nil
}

// VerifyAttestation fails unless one of the keys has attested a predicate of that type about the digest.
func (s *Store) VerifyAttestation(ctx context.Context, name, digest, predicateType string, keys ...*PublicKey) error {
	_, err := s.Predicate(ctx, name, digest, predicateType, keys...)
	return err
}

// Predicate returns the predicate of a type that one of the keys has attested about the digest.
func (s *Store) Predicate(ctx context.Context, name, digest, predicateType string, keys ...*PublicKey) (json.RawMessage, error) {
	found, err := sharedTag{s, name, digest, attestationSuffix}.read(ctx)
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		if predicate, err := predicateBy(ctx, found.entries, digest, predicateType, key); predicate != nil || err != nil {
			return predicate, err
		}
	}
	if found.withheld != nil {
		return nil, problem.New("no %s %w can be read: %w", predicateType, ErrUnattested, found.withheld).
			Hint("if it serves only what is signed, run `caasrel build --key KEY` again, or sign that tag with `cosign sign`")
	}
	return nil, problem.New("%s has no %s %w", s.Reference(name, digest), predicateType, ErrUnattested).
		Hint("check the key; running the build again attests what is missing")
}
