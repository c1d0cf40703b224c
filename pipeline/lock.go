package pipeline

import (
	"context"
	"slices"

	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/pipeline/internal/read/changes"
	"github.com/caasrel/caasrel/pipeline/internal/read/sources"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Pins maps URLs and base images to their digests, as caasrel.lock does.
type Pins = sources.Pins

// Lock fetches and pins the components' remote sources, so that a build can then run offline.
func Lock(ctx context.Context, opts Options) (Pins, error) {
	in, err := readInputs(ctx, opts)
	if err != nil {
		return Pins{}, err
	}
	defer in.close()
	in.components = in.WithBases(in.components)
	if err := in.lock(ctx, false); err != nil {
		return Pins{}, err
	}
	in.sources.PruneLock(in.isWhole())
	return in.sources.Lock.Pins(), in.sources.Lock.Save()
}

// LockUpdate is the new lock, and how it differs from the old one.
type LockUpdate struct {
	Pins
	changes.LockDiff
}

// UpdateLock pins whatever the components' remote sources hold now. With dryRun, it leaves the file as it is.
func UpdateLock(ctx context.Context, opts Options, dryRun bool) (LockUpdate, error) {
	in, err := readInputs(ctx, opts)
	if err != nil {
		return LockUpdate{}, err
	}
	defer in.close()
	named, whole := in.components, in.isWhole()
	for _, c := range in.WithBases(named)[len(named):] {
		progress.Notef(ctx, "the pins of %s stay, although an image is built from one of its own; name it too to move them", c.Name)
	}
	lock, targets := in.sources.Lock, in.AllTargets()
	in.forgetInstallRoots(targets)
	if err := in.lock(ctx, true); err != nil {
		return LockUpdate{}, err
	}
	compare := func() changes.LockDiff {
		in.sources.PruneLock(whole)
		return changes.CompareLocks(targets, lock.Saved(), lock.Pins())
	}
	// What dnf chose for the other users of a base or a build root no longer holds once that has moved.
	repinned := compare().NeedsBump
	in.components = slices.DeleteFunc(slices.Clone(in.Workspace().Components), func(c *workspace.Component) bool {
		return slices.Contains(named, c) || !slices.ContainsFunc(repinned, func(r changes.Repinned) bool { return r.Name == c.Name })
	})
	if err := in.lockRoots(ctx, false); err != nil {
		return LockUpdate{}, err
	}
	if err := in.lockInstalls(ctx, false); err != nil {
		return LockUpdate{}, err
	}
	update := LockUpdate{LockDiff: compare(), Pins: lock.Pins()}
	if dryRun {
		return update, nil
	}
	return update, lock.Save()
}

func (in *inputs) isWhole() bool { return len(in.components) == len(in.Workspace().Components) }

func (in *inputs) lock(ctx context.Context, update bool) error {
	if err := in.lockRoots(ctx, update); err != nil {
		return err
	}
	if err := in.sources.Prefetch(ctx, in.components, update); err != nil {
		return err
	}
	// dnf resolves against the bases, so their pins come first.
	return in.lockInstalls(ctx, update)
}
