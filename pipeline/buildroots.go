package pipeline

import (
	"context"
	"slices"

	"github.com/caasrel/caasrel/pipeline/internal/pack"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/pipeline/internal/read/published"
	"github.com/caasrel/caasrel/pipeline/internal/rootlock"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

func (in *inputs) rootLocker() *rootlock.Locker {
	return &rootlock.Locker{Pack: in.packRequest(pack.Wanted{}), Sources: in.sources, Env: in.env}
}

// inRoots returns the variants of some components that a build root builds.
func (in *inputs) inRoots(components []*workspace.Component) (all []read.Variant) {
	for _, c := range components {
		variants, _ := in.Variants(c) // Whoever builds it reports the error.
		all = append(all, slices.DeleteFunc(variants, func(v read.Variant) bool { return v.Root == nil })...)
	}
	return all
}

// findWithRoots calls find with the build roots' entries as they are locked, so that no root is fetched for
// a version that is reused. It checks the entries of all other versions, and calls find again if one changes.
func (in *inputs) findWithRoots(ctx context.Context, wanted pack.Wanted, find func() (*published.Found, error)) (*published.Found, error) {
	locker := in.rootLocker()
	variants := in.inRoots(in.components)
	if _, err := locker.Settle(ctx, slices.DeleteFunc(slices.Clone(variants), locker.IsLocked)); err != nil {
		return nil, err
	}
	found, findErr := find()
	variants = slices.DeleteFunc(variants, func(v read.Variant) bool {
		if findErr != nil {
			// The error may come from what the root said of an earlier spec.
			return v.Root.Lock.Version == "" && v.Root.Lock.Release == "" && v.Root.Lock.DistPrefix == "" && v.Root.Lock.Sources == nil
		}
		return !found.Runs(v, wanted.RPMs)
	})
	changed, err := locker.Settle(ctx, variants)
	switch {
	case err != nil:
		return nil, err
	case changed:
		return find()
	}
	return found, findErr
}

// lockRoots settles and fetches the build roots of the components.
func (in *inputs) lockRoots(ctx context.Context, update bool) error {
	locker := in.rootLocker()
	locker.Update = update
	variants := in.inRoots(in.components)
	for i := 0; update && i < len(variants); i++ {
		in.sources.Lock.Forget(variants[i].Root.Image)
		in.sources.ForgetSources(variants[i].Component)
	}
	// The entry of another architecture is left to that architecture's builder.
	isForeign := func(v read.Variant) bool {
		return !update && locker.IsLocked(v) && v.Root.Lock.Arch != spec.HostArch().Go
	}
	if _, err := locker.Settle(ctx, slices.DeleteFunc(slices.Clone(variants), isForeign)); err != nil {
		return err
	}
	for _, v := range variants {
		if err := locker.Fetch(ctx, v); err != nil {
			return err
		}
	}
	return nil
}
