package pipeline

import (
	"context"
	"maps"
	"slices"

	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/pipeline/internal/pack"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/pipeline/internal/read/published"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

// settleInstalls brings the lock's entries for `install` in some images up to date, and reports whether one has changed.
func (in *inputs) settleInstalls(ctx context.Context, names []string) (changed bool, err error) {
	var platforms []read.ImageVariant
	for _, name := range names {
		more, err := in.Platforms(name)
		if err != nil {
			return false, err
		}
		platforms = append(platforms, more...)
	}
	return in.rootLocker().SettleInstalls(ctx, platforms)
}

// findWithInstalls calls find to learn which images are needed, and again if the lock was stale for one of them.
func (in *inputs) findWithInstalls(ctx context.Context, find func() (*published.Found, error)) (*published.Found, error) {
	found, err := find()
	if err != nil {
		return nil, err
	}
	changed, err := in.settleInstalls(ctx, slices.Sorted(maps.Keys(found.Images)))
	if changed {
		return find()
	}
	return found, err
}

// packUnpublished is renderAndPack for a caller that has not looked for what is published.
func (in *inputs) packUnpublished(ctx context.Context, req pack.Request) (*pack.Artifacts, error) {
	plan, err := pack.NewPlan(req)
	if err != nil {
		return nil, err
	}
	if _, err := in.settleInstalls(ctx, plan.NewImages); err != nil {
		return nil, err
	}
	return renderAndPack(ctx, req)
}

// lockInstalls settles and fetches what the components' images install. It also takes
// the other architectures that the lock has for them, so that those do not fall behind.
func (in *inputs) lockInstalls(ctx context.Context, update bool) error {
	var names []string
	for _, c := range in.components {
		for _, image := range c.Manifest.Images {
			names = append(names, image.Name)
		}
	}
	if err := in.lockInstallsOf(ctx, in.Release, names, update); err != nil {
		return err
	}
	for _, arch := range spec.Arches {
		locked := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return in.Workspace().InstallLocks[name][arch.RPM].Dist == "" })
		isAsked := slices.ContainsFunc(in.Workspaces, func(w *workspace.Workspace) bool { return w.Options.Spec.Arch == arch })
		if isAsked || len(locked) == 0 {
			continue
		}
		release, err := in.ForArch(arch)
		if err != nil {
			continue // A spec refuses it by now, and its entries are dropped.
		}
		if err := in.lockInstallsOf(ctx, release, locked, update); err != nil {
			return err
		}
	}
	return nil
}

func (in *inputs) lockInstallsOf(ctx context.Context, release *read.Release, names []string, update bool) error {
	var platforms []read.ImageVariant
	for _, name := range names {
		more, _ := release.Platforms(name) // Its spec need not allow an architecture that the lock has.
		platforms = append(platforms, more...)
	}
	locker := in.rootLocker()
	locker.Pack.Release = release
	locker.Update = update
	if _, err := locker.SettleInstalls(ctx, platforms); err != nil {
		return err
	}
	for _, v := range platforms {
		if _, err := parallel.Map(ctx, v.Workspace.InstallLock(v.Image).RPMs, in.sources.RootRPM); err != nil {
			return err
		}
	}
	return nil
}

// forgetInstallRoots drops the pins of the build roots that resolve the components' images. Such a
// root is no input of those, so it stays if it is one of another component.
func (in *inputs) forgetInstallRoots(targets []*workspace.Workspace) {
	var ofOthers []string
	for _, v := range read.Built(targets) {
		if !slices.Contains(workspace.Names(in.components), v.Name) {
			ofOthers = append(ofOthers, v.Pinned()...)
		}
	}
	w := in.Workspace()
	for _, c := range in.components {
		for _, image := range c.Manifest.Images {
			root := w.Config.BuildRoots[w.InstallDist(&image)].Image
			if len(image.Install) > 0 && !slices.Contains(ofOthers, root) {
				in.sources.Lock.Forget(root)
			}
		}
	}
}
