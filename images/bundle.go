package images

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/in-toto/in-toto-golang/in_toto"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/store"
)

// In a Sigstore bundle, an image's signature is an attestation of this type with an empty predicate.
const signaturePredicate = "https://sigstore.dev/cosign/sign/v1"

const statementV1 = "https://in-toto.io/Statement/v1"

// Bundle makes sure that each of an artifact's manifests has Sigstore bundles by
// key: one as its signature, and one for each attestation that key or a trusted
// key has made under the .att tag. Other keys' bundles stay.
func (s *Store) Bundle(ctx context.Context, name string, a *Artifact, key *Key, trusted ...*PublicKey) error {
	return parallel.Each(ctx, append([]*Artifact{a}, a.Children...), func(ctx context.Context, subject *Artifact) error {
		return s.bundleManifest(ctx, name, subject, key, trusted)
	})
}

func (s *Store) bundleManifest(ctx context.Context, name string, subject *Artifact, key *Key, trusted []*PublicKey) error {
	list, bundles, err := s.bundlesOf(ctx, name, subject.Digest())
	if err != nil {
		return err
	}
	bundled, err := typesBundledBy(ctx, bundles, subject.Digest(), key.PublicKey)
	if err != nil {
		return err
	}
	attestations, err := s.predicatesToBundle(ctx, name, subject.Digest(), bundled, append([]*PublicKey{key.PublicKey}, trusted...))
	if err != nil {
		return err
	}
	var added []*Artifact
	for _, predicateType := range slices.Sorted(maps.Keys(attestations)) {
		about := in_toto.Subject{Name: s.Repository(name), Digest: map[string]string{"sha256": store.Hex(subject.Digest())}}
		header := in_toto.StatementHeader{Type: statementV1, PredicateType: predicateType, Subject: []in_toto.Subject{about}}
		envelope, err := signEnvelope(statement{header, attestations[predicateType]}, key)
		if err != nil {
			return err
		}
		bundle, err := bundleArtifact(subject, predicateType, envelope, key.PublicKey)
		if err != nil {
			return err
		}
		added = append(added, bundle)
	}
	return s.addReferrers(ctx, list, added)
}

// predicatesToBundle returns, by type, the signature's predicate and those that the keys
// have attested about a digest. It leaves out the types that are done.
func (s *Store) predicatesToBundle(ctx context.Context, name, digest string, done map[string]bool, keys []*PublicKey) (map[string]json.RawMessage, error) {
	attestations := map[string]json.RawMessage{}
	if !done[signaturePredicate] {
		attestations[signaturePredicate] = json.RawMessage("{}")
	}
	layers, err := s.attached(ctx, name, attestationTag(digest))
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		for _, layer := range layers {
			predicateType := layer.Annotations[typeAnnotation]
			if done[predicateType] || attestations[predicateType] != nil {
				continue
			}
			predicate, err := predicateBy(ctx, layers, digest, predicateType, key)
			if err != nil {
				return nil, err
			}
			if predicate != nil {
				attestations[predicateType] = predicate
			}
		}
	}
	return attestations, nil
}

// typesBundledBy returns the predicate types of key's valid bundles about a digest.
func typesBundledBy(ctx context.Context, bundles []*Artifact, digest string, key *PublicKey) (map[string]bool, error) {
	found := map[string]bool{}
	isSubject := func(subject in_toto.Subject) bool { return subject.Digest["sha256"] == store.Hex(digest) }
	for _, bundle := range bundles {
		data, err := bundle.Layers[0].Bytes(ctx)
		if errors.Is(err, ErrMissing) || errors.Is(err, oci.ErrDamaged) {
			continue
		}
		if err != nil {
			return nil, err
		}
		s, err := openEnvelope(envelopeIn(data), key)
		if err == nil && slices.ContainsFunc(s.Subject, isSubject) {
			found[s.PredicateType] = true
		}
	}
	return found, nil
}

// bundlesOf returns a digest's referrers, and those of them that are Sigstore bundles.
func (s *Store) bundlesOf(ctx context.Context, name, digest string) (list referrers, bundles []*Artifact, err error) {
	list, err = s.referrersOf(ctx, name, digest)
	if err != nil {
		return list, nil, err
	}
	for _, entry := range list.entries {
		// Some lists give the configuration's type in place of the artifact's, or none.
		mayBeBundle := strings.HasPrefix(entry.ArtifactType, bundleFamily) || entry.ArtifactType == emptyMediaType || entry.ArtifactType == ""
		if !mayBeBundle || !entry.MediaType.IsImage() {
			continue
		}
		a, err := s.load(ctx, name, entry.Digest.String(), loadOptions{})
		if errors.Is(err, ErrMissing) {
			continue
		}
		if err != nil {
			return list, nil, err
		}
		if len(a.Layers) == 1 && strings.HasPrefix(string(a.Layers[0].MediaType), bundleFamily) {
			bundles = append(bundles, a)
		}
	}
	// A registry lists them in any order, and an export must be the same each time.
	slices.SortFunc(bundles, func(a, b *Artifact) int { return strings.Compare(a.Digest(), b.Digest()) })
	return list, bundles, nil
}

// HasBundles reports whether a digest has a Sigstore bundle, by any key.
func (s *Store) HasBundles(ctx context.Context, name, digest string) (bool, error) {
	_, bundles, err := s.bundlesOf(ctx, name, digest)
	return len(bundles) > 0, err
}

// copyBundles copies the Sigstore bundles of a digest that the other store lacks.
func (s *Store) copyBundles(ctx context.Context, to *Store, name, digest string) error {
	_, ours, err := s.bundlesOf(ctx, name, digest)
	if err != nil || len(ours) == 0 {
		return err
	}
	list, theirs, err := to.bundlesOf(ctx, name, digest)
	if err != nil {
		return err
	}
	lacking := slices.DeleteFunc(ours, func(a *Artifact) bool {
		return slices.ContainsFunc(theirs, func(b *Artifact) bool { return a.Digest() == b.Digest() })
	})
	return to.addReferrers(ctx, list, lacking)
}
