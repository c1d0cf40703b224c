package published

import (
	"context"
	"errors"

	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/releases"
)

// asPublished returns a variant's inputs in the form that its version was published
// with. An earlier caasrel counted other things among them, and such
// a version keeps that digest, so that it needs no bump.
func (f *finder) asPublished(ctx context.Context, inputs *read.Inputs) (*read.Inputs, error) {
	if !inputs.HasEarlierForms() {
		return inputs, nil
	}
	refused, err := f.conflicts(ctx, inputs)
	if !refused {
		return inputs, err
	}
	for earlier := range inputs.EarlierForms(ctx) {
		refused, err := f.conflicts(ctx, earlier)
		if !refused {
			return earlier, err
		}
	}
	return inputs, context.Cause(ctx)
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
