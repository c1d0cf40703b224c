package releases

import (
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
			Locate(&c.Images[j], registry)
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

// Trusted reports whether one of the keys signed the record.
func (r *Release) Trusted(keys ...*images.PublicKey) bool {
	return slices.ContainsFunc(keys, func(key *images.PublicKey) bool { return key.Signed(r.signed, string(r.signature)) })
}

// checkSignature fails unless one of the keys signed the record.
func (r *Release) checkSignature(keys ...*images.PublicKey) error {
	named := slices.ContainsFunc(keys, func(key *images.PublicKey) bool { return r.Key == store.Digest(key.PEM) })
	switch {
	case r.signature == nil && r.inRegistry:
		return problem.In(r.Path, "the record has no signature").Hint("build the release with --key, under another --name")
	case r.signature == nil:
		return problem.In(r.Path, "the record has no signature").Hint("keep %s beside it, or build with --key", filepath.Base(r.Path)+SignatureSuffix)
	case r.Trusted(keys...):
		return nil
	case !named:
		return problem.In(r.Path, "the record is not signed by this key").Hint("pass the cosign.pub of whoever built the release")
	}
	return problem.In(r.Path, "the record does not match its signature").Hint("it was edited: get it again from where it was built")
}
