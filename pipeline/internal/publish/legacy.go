package publish

// An image that 841032d or 716c138 published states no version, and must get its digest
// again. This file finds that digest where neither a tag nor a guarding record has it.

import (
	"context"
	"errors"
	"strings"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/pipeline/internal/read/published"
)

// hasLegacyIndexTag reports whether 841032d published the version of an image's component. It gave images no index tag.
func (t *Target) hasLegacyIndexTag(ctx context.Context, image *published.Image) (bool, error) {
	variants, err := t.Read.ImageVariants(image.Component)
	if len(variants) == 0 || err != nil {
		return false, err
	}
	v := variants[0]
	inputs, _, err := t.History.FindLegacyInputs(ctx, v.Package(), v.Spec.Main().EVR().String(), v.Arch().Go)
	return inputs != "", err
}

// withTraces adds the digests that the image may have had: those in named records, and
// for a version of 841032d those whose signatures have outlived them.
func (t *Target) withTraces(ctx context.Context, image *published.Image, earlier oci.Earlier, isLegacy bool) (oci.Earlier, error) {
	recorded, err := t.History.RecordedDigests(image.Name, image.Tag)
	earlier.Digests = append(earlier.Digests, recorded...)
	if !isLegacy || err != nil {
		return earlier, err
	}
	tags, err := t.History.Registry.Tags(ctx, image.Name)
	if errors.Is(err, images.ErrMissing) {
		return earlier, nil
	}
	for _, tag := range tags {
		if digest := strings.Replace(strings.TrimSuffix(tag, ".sig"), "-", ":", 1); images.SignatureTag(digest) == tag {
			earlier.Digests = append(earlier.Digests, digest)
		}
	}
	return earlier, err
}
