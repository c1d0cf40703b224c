package releases

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/sbom"
)

// Signing has what is needed to sign the output of builds that had no key.
type Signing struct {
	Destination
	// Copies takes a copy of all that is read for signing, so that a later change of the folder changes nothing.
	Copies *store.Store
	// SignRPM checks an unsigned package, and returns it with the signatures of RPMKey, if that is set.
	SignRPM func(ctx context.Context, fileName string, chunks []images.Blob) ([]images.Blob, error)
}

// Sign checks parts that were built with no key, signs them, and publishes them
// as Merge does. A part that is signed already is merged as it is.
func Sign(ctx context.Context, parts []*Release, name string, s Signing) (*Record, error) {
	s.init()
	s.Trusted = append(s.Trusted, s.Key.PublicKey)
	parts = slices.Clone(parts)
	// No key is used before every part has passed.
	for _, part := range parts {
		if err := s.inspect(ctx, part); err != nil {
			return nil, err
		}
		if err := CheckRPMKey(s.RPMKey, part.rpmBuilds()); err != nil {
			return nil, err
		}
	}
	if err := s.CheckKeyChange(ctx, s.RPMKey, s.Trusted); err != nil {
		return nil, err
	}
	for i, part := range parts {
		if part.Key != "" {
			continue
		}
		var err error
		if parts[i], err = s.signed(ctx, part); err != nil {
			return nil, problem.Locate(err, problem.Pos{File: part.Path})
		}
	}
	return Merge(ctx, parts, name, s.Destination)
}

// signed returns a part as a build with the keys would have made it.
func (s Signing) signed(ctx context.Context, part *Release) (*Release, error) {
	signed := *part
	signed.Record = part.at("")
	signed.Unsigned = nil
	signed.RPMKey = ""
	signed.EarlierRPMKeys = nil
	if s.RPMKey != nil {
		signed.RPMKey = string(s.RPMKey.Public)
	}
	draft := NewDraft(signed.Record)
	for i := range signed.Components {
		c := &signed.Components[i]
		var err error
		if c.RPMs, err = s.addRPMs(ctx, draft, part, c.RPMs); err != nil {
			return nil, err
		}
		if c.SourceRPMs, err = s.addRPMs(ctx, draft, part, c.SourceRPMs); err != nil {
			return nil, err
		}
		for j := range c.Images {
			if err := s.addImage(ctx, draft, part, &c.Images[j]); err != nil {
				return nil, err
			}
		}
	}
	for _, base := range part.Unsigned.Bases {
		documents, err := parallel.Map(ctx, base.Documents, func(ctx context.Context, f File) (images.Blob, error) { return s.copyOf(ctx, part.blob(f)) })
		if err != nil {
			return nil, err
		}
		draft.Bases = append(draft.Bases, Base{Digest: base.Digest, Image: base.Image, Documents: documents})
	}
	signed.checked = draft
	return &signed, nil
}

// copyOf reads a blob once, and fails unless it has its digest.
func (s Signing) copyOf(ctx context.Context, blob images.Blob) (images.Blob, error) {
	kept, err := blob.Keep(ctx, s.Copies)
	return oci.FromCache(s.Copies, blob.MediaType, kept), err
}

// reservedTag matches the tags that hold signatures, attestations and referrers.
var reservedTag = regexp.MustCompile(`^sha256-[0-9a-f]{64}`)

// addImage completes an image's entry. Its predicates come from the folder if it is
// new, and else from attestations that a trusted key has signed.
func (s Signing) addImage(ctx context.Context, draft *Draft, part *Release, entry *Image) error {
	artifact, err := part.store.Get(ctx, entry.Name, entry.Digest)
	if err != nil {
		return err
	}
	entry.Size = artifact.Size()
	entry.Signature = images.SignatureTag(entry.Digest)
	entry.Attestations = sbom.Attested()
	image := DraftImage{Name: entry.Name, Tag: entry.Tag, Artifact: artifact, From: part.store, predicates: map[string]json.RawMessage{}}
	for _, attestation := range part.attestationsAbout(entry.Name) {
		predicate, err := part.blob(attestation.Predicate).Bytes(ctx)
		if err != nil {
			return err
		}
		if !json.Valid(predicate) {
			return problem.New("%s is no JSON", attestation.Predicate.File).Hint(buildAgain)
		}
		image.predicates[attestation.Subject+attestation.Type] = predicate
	}
	for _, digest := range artifact.Digests() {
		for _, predicateType := range entry.Attestations {
			if _, err := image.predicate(ctx, digest, predicateType, s.Trusted); err != nil {
				return problem.New("nothing vouches for %s:%s: %w", entry.Name, entry.Tag, err).Hint(trustEarlierKey)
			}
		}
	}
	if len(image.predicates) > 0 {
		s.cacheLayers(ctx, *entry, artifact)
	}
	draft.Images[entry.Name] = image
	return nil
}

func (r *Release) attestationsAbout(image string) []Attestation {
	return slices.DeleteFunc(slices.Clone(r.Unsigned.Attestations), func(predicate Attestation) bool { return predicate.Image != image })
}
