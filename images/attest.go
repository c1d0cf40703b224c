package images

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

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

func attestationTag(digest string) string {
	return strings.TrimSuffix(SignatureTag(digest), ".sig") + ".att"
}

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
	had, err := s.attached(ctx, name, attestationTag(digest))
	if err != nil {
		return err
	}
	var added []Blob
	for _, attestation := range attestations {
		known, err := predicateBy(ctx, had, digest, attestation.Type, key.PublicKey)
		if err != nil {
			return err
		}
		if known != nil {
			continue
		}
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
	return s.attach(ctx, name, attestationTag(digest), had, added)
}

// VerifyAttestation fails unless one of the keys has attested a predicate of that type about the digest.
func (s *Store) VerifyAttestation(ctx context.Context, name, digest, predicateType string, keys ...*PublicKey) error {
	_, err := s.Predicate(ctx, name, digest, predicateType, keys...)
	return err
}

// Predicate returns the predicate of a type that one of the keys has attested about the digest.
func (s *Store) Predicate(ctx context.Context, name, digest, predicateType string, keys ...*PublicKey) (json.RawMessage, error) {
	layers, err := s.attached(ctx, name, attestationTag(digest))
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		if predicate, err := predicateBy(ctx, layers, digest, predicateType, key); predicate != nil || err != nil {
			return predicate, err
		}
	}
	return nil, problem.New("%s has no %s %w", s.Reference(name, digest), predicateType, ErrUnattested).
		Hint("check the key; running the build again attests what is missing")
}

// Copy puts one of the store's artifacts in another by digest, with the
// signatures, attestations and Sigstore bundles of each manifest. It sets no tag of the artifact.
func (s *Store) Copy(ctx context.Context, to *Store, name string, a *Artifact) error {
	if err := to.Put(ctx, name, a); err != nil {
		return err
	}
	if s.prefix != "" && s.prefix == to.prefix {
		return nil
	}
	var immutable error
	for _, digest := range a.Digests() {
		for _, tag := range []string{SignatureTag(digest), attestationTag(digest)} {
			err := s.copyAttached(ctx, to, name, tag)
			if errors.Is(err, ErrImmutable) {
				immutable = err // The other tags may still be free.
			} else if err != nil {
				return err
			}
		}
		if err := s.copyBundles(ctx, to, name, digest); err != nil {
			return err
		}
	}
	return immutable
}

// copyAttached copies the signatures or attestations under a tag that the other store lacks.
func (s *Store) copyAttached(ctx context.Context, to *Store, name, tag string) error {
	ours, err := s.attached(ctx, name, tag)
	if err != nil {
		return err
	}
	theirs, err := to.attached(ctx, name, tag)
	if err != nil {
		return err
	}
	lacking := slices.DeleteFunc(ours, func(layer Blob) bool { return hasLayer(theirs, layer) })
	return to.attach(ctx, name, tag, theirs, lacking)
}

// hasLayer compares annotations too: two keys' signatures of an image differ only there.
func hasLayer(layers []Blob, wanted Blob) bool {
	return slices.ContainsFunc(layers, func(layer Blob) bool {
		return layer.Digest == wanted.Digest && maps.Equal(layer.Annotations, wanted.Annotations)
	})
}
