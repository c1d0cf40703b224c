package pipeline

import (
	"context"

	"github.com/caasrel/caasrel/pipeline/internal/outdated"
	"github.com/caasrel/caasrel/spec/workspace"
)

// PinStatus says of one pin whether its origin still has the same.
type PinStatus = outdated.Status

// The states of a pin.
const (
	PinCurrent = outdated.Current
	PinMoved   = outdated.Moved
	PinUnknown = outdated.Unknown
)

// AskPins asks the origins of some components' pins, and returns the answers by component. It leaves the lock as it is.
func AskPins(ctx context.Context, opts Options, components []*workspace.Component) (map[string][]PinStatus, error) {
	opts.Components = nil // One of them may be for none of the workspace's distributions.
	in, err := readInputs(ctx, opts)
	if err != nil {
		return nil, err
	}
	defer in.close()
	statuses := outdated.Ask(ctx, in.rootLocker(), workspace.Names(components))
	return statuses, context.Cause(ctx)
}
