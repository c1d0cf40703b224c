package published

import (
	"context"
	"errors"

	"github.com/caasrel/caasrel/internal/history"
	"github.com/caasrel/caasrel/pipeline/internal/read"
)

// asPublished returns a variant's inputs in the form that its version was published
// with. An earlier caasrel counted other things among them, and such
// a version keeps that digest, so that it needs no bump.
func (f *finder) asPublished(ctx context.Context, given *read.Given) (*read.Given, error) {
	if !given.HasEarlierForms() {
		return given, nil
	}
	refused, err := f.conflicts(ctx, given)
	if !refused {
		return given, err
	}
	for earlier := range given.EarlierForms(ctx) {
		refused, err := f.conflicts(ctx, earlier)
		if !refused {
			return earlier, err
		}
	}
	return given, context.Cause(ctx)
}

// conflicts reports whether the version is published with other inputs.
func (f *finder) conflicts(ctx context.Context, given *read.Given) (bool, error) {
	inputs, err := given.Second()
	if err != nil {
		return false, err
	}
	_, _, err = f.matches(ctx, &Build{Given: given, Inputs: inputs})
	if _, refused := errors.AsType[history.Conflicts](err); refused {
		return true, nil
	}
	return false, err
}
