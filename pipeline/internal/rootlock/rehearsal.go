package rootlock

import (
	"github.com/caasrel/caasrel/pipeline/internal/pack/buildroot"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Repos returns a build root's repositories as its dnf gets them on this machine.
func (l *Locker) Repos(root workspace.BuildRoot) (buildroot.Repos, error) {
	repos, err := l.reposOf(root, spec.HostArch())
	return repos.Repos, err
}
