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
	if len(attestations) == 0 {
		return nil
	}
	added, err := s.unlistedBundles(ctx, list)
	if err != nil {
		return err
	}
	if bundled, err = typesBundledBy(ctx, added, subject.Digest(), key.PublicKey); err != nil {
		return err
	}
	maps.DeleteFunc(attestations, func(predicateType string, _ json.RawMessage) bool { return bundled[predicateType] })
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
	return s.addReferrers(ctx, list, added, Signer{Key: key})
}

// unlistedBundles returns the bundles that only snapshots of the fallback tag list.
func (s *Store) unlistedBundles(ctx context.Context, had referrers) ([]*Artifact, error) {
	if !had.underTag {
		return nil, nil
	}
	entries, err := had.fallback.unlisted(ctx, had.list)
	if err != nil {
		return nil, err
	}
	return s.bundlesAmong(ctx, had.fallback.name, entries)
}

// predicatesToBundle returns, by type, the signature's predicate and those that the keys
// have attested about a digest. It leaves out the types that are done.
func (s *Store) predicatesToBundle(ctx context.Context, name, digest string, done map[string]bool, keys []*PublicKey) (map[string]json.RawMessage, error) {
	tag := sharedTag{s, name, digest, attestationSuffix}
	had, err := tag.read(ctx)
	if err != nil {
		return nil, err
	}
	layers := had.entries
	attestations := map[string]json.RawMessage{}
	if !done[signaturePredicate] {
		attestations[signaturePredicate] = json.RawMessage("{}")
		// Another job's write may have just undone the key's own, and be about to mend that.
		unlisted, err := tag.unlisted(ctx, had)
		if err != nil {
			return nil, err
		}
		layers = slices.Concat(layers, unlisted)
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
func (s *Store) bundlesOf(ctx context.Context, name, digest string) (found referrers, bundles []*Artifact, err error) {
	found, err = s.referrersOf(ctx, name, digest)
	if err == nil {
		bundles, err = s.bundlesAmong(ctx, name, found.entries)
	}
	return found, bundles, err
}

// bundlesAmong returns the referrers that are Sigstore bundles, and that the registry serves.
func (s *Store) bundlesAmong(ctx context.Context, name string, entries []Blob) ([]*Artifact, error) {
	bundles, err := parallel.Requests(ctx, entries, func(ctx context.Context, entry Blob) (*Artifact, error) {
		// Some lists give the configuration's type in place of the artifact's, or none.
		mayBeBundle := strings.HasPrefix(entry.ArtifactType, bundleFamily) || entry.ArtifactType == emptyMediaType || entry.ArtifactType == ""
		if !mayBeBundle || !entry.MediaType.IsImage() {
			return nil, nil
		}
		a, err := s.load(ctx, name, entry.Digest.String(), loadOptions{})
		if errors.Is(err, ErrMissing) || errors.Is(err, ErrWithheld) {
			return nil, nil
		}
		if err != nil || len(a.Layers) != 1 || a.Config.MediaType.IsConfig() || !strings.HasPrefix(string(a.Layers[0].MediaType), bundleFamily) {
			return nil, err
		}
		return a, nil
	})
	bundles = slices.DeleteFunc(bundles, func(a *Artifact) bool { return a == nil })
	// A registry lists them in any order, and an export must be the same each time.
	slices.SortFunc(bundles, func(a, b *Artifact) int { return strings.Compare(a.Digest(), b.Digest()) })
	return bundles, err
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
	added := slices.DeleteFunc(ours, func(a *Artifact) bool {
		return slices.ContainsFunc(theirs, func(b *Artifact) bool { return a.Digest() == b.Digest() })
	})
	return to.addReferrers(ctx, list, added, Signer{From: s})
}
