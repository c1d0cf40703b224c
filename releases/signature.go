package releases

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
)

// at returns a copy of the record, with its images in another registry.
func (r *Record) at(registry string) *Record {
	moved := *r
	moved.Registry, moved.Components = registry, slices.Clone(r.Components)
	for i := range moved.Components {
		c := &moved.Components[i]
		c.Images = slices.Clone(c.Images)
		for j := range c.Images {
			c.Images[j].Locate(registry)
		}
	}
	return &moved
}

// movedTo returns the record for another registry.
func (r *Record) movedTo(registry string) *Record {
	moved := r.at(registry)
	if moved.BuiltFor == nil {
		moved.BuiltFor = new(r.Registry)
	}
	return moved
}

// asSigned returns the record as it was before any promotion.
func (r *Record) asSigned() *Record {
	if r.BuiltFor == nil {
		return r
	}
	original := r.at(*r.BuiltFor)
	original.BuiltFor = nil
	return original
}

// signedText returns the bytes that the signature of the record's text covers. A promotion
// changes only where the images are, so that is undone in the text itself. Every other
// byte is checked as it is stored, whatever fields Record has today.
func (r *Record) signedText(stored []byte) []byte {
	if r.BuiltFor == nil {
		return stored
	}
	const recordIndent, imageIndent = "  ", "          "
	edits := []edit{
		{jsonLine(recordIndent, "registry", r.Registry), jsonLine(recordIndent, "registry", *r.BuiltFor)},
		{jsonLine(recordIndent, "builtFor", *r.BuiltFor), nil},
	}
	for _, image := range r.Images() {
		promoted, original := image, image
		promoted.Locate(r.Registry)
		original.Locate(*r.BuiltFor)
		if image.Reference != promoted.Reference {
			return stored
		}
		undo := edit{old: jsonLine(imageIndent, "reference", promoted.Reference)}
		if original.Reference != "" {
			undo.new = jsonLine(imageIndent, "reference", original.Reference)
		}
		edits = append(edits, undo)
	}
	return applyEdits(stored, edits)
}

type edit struct{ old, new []byte }

// applyEdits makes each edit once, after the one before it. If one does not fit, it returns the text unchanged.
func applyEdits(text []byte, edits []edit) []byte {
	var edited []byte
	rest := text
	for _, e := range edits {
		before, after, found := bytes.Cut(rest, e.old)
		if !found {
			return text
		}
		edited = append(edited, before...)
		edited = append(edited, e.new...)
		rest = after
	}
	return append(edited, rest...)
}

// jsonLine returns a member of an object as a record's text has it, with the line break before it.
func jsonLine(indent, key, value string) []byte {
	quoted, _ := json.Marshal(value) // A string cannot fail.
	return []byte("\n" + indent + `"` + key + `": ` + string(quoted) + ",")
}

// Trusted reports whether one of the keys signed the record.
func (r *Release) Trusted(keys ...*images.PublicKey) bool {
	return slices.ContainsFunc(keys, func(key *images.PublicKey) bool { return key.Signed(r.signed, string(r.signature)) })
}

// VerifySignature fails unless a trusted key that is not revoked has signed the record. It reads nothing that the record lists.
func (r *Release) VerifySignature(trust Trust) error {
	return r.checkSignature(trust.validKeys()...)
}

// checkSignature fails unless one of the keys signed the record.
func (r *Release) checkSignature(keys ...*images.PublicKey) error {
	named := slices.ContainsFunc(keys, func(key *images.PublicKey) bool { return r.Key == store.Digest(key.PEM) })
	switch {
	case r.signature == nil && r.inRegistry:
		return problem.In(r.Path, "the record has no signature").Hint("sign the release under another name, with `build --key KEY --name NAME`")
	case r.signature == nil:
		return problem.In(r.Path, "the record has no signature").Hint("keep %s beside it, or sign the release with `build --key`", filepath.Base(r.Path)+SignatureSuffix)
	case r.Trusted(keys...):
		return nil
	case !named:
		return problem.In(r.Path, "the record is not signed by this key").Hint("pass the cosign.pub of whoever built the release")
	}
	return problem.In(r.Path, "the record does not match its signature").Hint("it was edited: get it again from where it was built")
}
