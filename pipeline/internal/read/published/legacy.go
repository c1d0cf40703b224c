package published

import (
	"context"
	"errors"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/releases/sbom"
)

// asPublished returns the inputs as release 841032d summed them up, if only that
// form matches the published version. The version then needs no bump.
func (f *finder) asPublished(ctx context.Context, inputs *read.Inputs) (*read.Inputs, error) {
	if !inputs.HasLegacyForm() {
		return inputs, nil
	}
	refused, err := f.conflicts(ctx, inputs)
	if !refused {
		return inputs, err
	}
	legacy, err := inputs.LegacyForm(ctx)
	if err != nil {
		return nil, err
	}
	refused, err = f.conflicts(ctx, legacy)
	if refused {
		return inputs, nil
	}
	return legacy, err
}

// conflicts reports whether the version is published with other inputs.
func (f *finder) conflicts(ctx context.Context, inputs *read.Inputs) (bool, error) {
	digest, err := inputs.DigestV2()
	if err != nil {
		return false, err
	}
	_, _, err = f.matches(ctx, &Build{Inputs: inputs, Digest: digest})
	if _, refused := errors.AsType[releases.Conflicts](err); refused {
		return true, nil
	}
	return false, err
}

// findUnlistedArchive finds an `archive:` image that release 841032d published. No record in
// the registry lists it, but its version's index tag covers the spec's inputs, which are all of the image's.
func (f *finder) findUnlistedArchive(ctx context.Context, image *Image) error {
	_, declared, err := f.Hasher.Release.Workspace().FindImage(image.Name)
	if err != nil || image.Lost != nil || declared.Archive == "" || len(declared.Files)+len(declared.Packages) > 0 || len(image.Embeds()) > 0 || f.History.Registry == nil {
		return err
	}
	variants, err := f.Hasher.Release.ImageVariants(image.Component)
	if err != nil {
		return err
	}
	var keys []*images.PublicKey
	for _, v := range variants {
		inputs, err := f.inputsOf(ctx, v)
		if err != nil {
			return err
		}
		stored, signedBy, err := f.History.FindLegacyInputs(ctx, v.Package(), v.Spec.Main().EVR().String(), v.Arch().Go)
		if digest, _ := inputs.DigestV1(nil); stored != digest || err != nil {
			return err
		}
		if keys, err = f.Trusted(); err != nil || !signedBy(keys) {
			return err
		}
	}
	registry := f.History.Registry
	digest, err := registry.Resolve(ctx, image.Name, image.Tag)
	if digest == "" || registry.VerifySignature(ctx, image.Name, digest, keys...) != nil {
		return err
	}
	// The index tag has no digest, and a signature names no tag. Only the provenance shows that the tag was not moved.
	provenance, _ := registry.Predicate(ctx, image.Name, digest, sbom.ProvenanceType, keys...)
	if sbom.ParametersOf(provenance).Version != image.Component.Version() {
		return nil
	}
	match, err := f.openWhole(ctx, registry, image.Component, releases.Image{Name: image.Name, Tag: image.Tag, Digest: digest})
	if IsLost(err) {
		image.Lost = err
		return nil
	}
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(variants, func(v read.Variant) bool { return match.For(v.Arch().Go) == nil }) {
		image.Match = match
	}
	return nil
}
