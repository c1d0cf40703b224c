package rootlock

import (
	"context"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/pipeline/internal/pack/buildroot"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Newest asks a distribution's build root for the newest versions of some packages.
func (l *Locker) Newest(ctx context.Context, dist string, arch spec.Arch, names []string) (offers []buildroot.Offer, err error) {
	declared, ok := l.Sources.Workspace.Config.BuildRoots[dist]
	if !ok {
		return nil, problem.New("there is no build root for %s", dist).Hint("run `caasrel lock`")
	}
	repos, err := l.reposOf(declared, arch)
	if err != nil {
		return nil, err
	}
	root, err := l.hostRoot(ctx, declared)
	if err != nil {
		return nil, err
	}
	err = progress.Do(ctx, "ask the repositories of "+dist+" for "+arch.Go, func(ctx context.Context) error {
		offers, err = root.Newest(ctx, repos.Repos, arch.RPM, names)
		return err
	})
	return offers, err
}

// hostRoot unpacks a build root for this machine, whose dnf serves every architecture.
func (l *Locker) hostRoot(ctx context.Context, declared workspace.BuildRoot) (*buildroot.Root, error) {
	image, err := l.Sources.RootImage(ctx, declared.Image, spec.HostArch().Go)
	if err != nil {
		return nil, problem.Locate(err, declared.Pos)
	}
	return buildroot.Unpack(ctx, l.Pack.Cache, l.Pack.Scratch, declared.Image, image)
}
