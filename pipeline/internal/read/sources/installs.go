package sources

import (
	"maps"

	"github.com/caasrel/caasrel/spec/workspace"
)

// pruneInstallLocks drops the entries of images and architectures that no longer have `install`.
func (f *Fetcher) pruneInstallLocks() {
	type platform struct{ image, arch string }
	installs := map[platform]bool{}
	for _, w := range f.Release.AllTargets() {
		for _, c := range w.All() {
			for _, image := range c.Manifest.Images {
				if len(image.Install) > 0 && c.Spec.BuildsFor(w.Options.Spec.Arch) {
					installs[platform{image.Name, w.Options.Spec.Arch.RPM}] = true
				}
			}
		}
	}
	for name, arches := range f.Workspace.InstallLocks {
		maps.DeleteFunc(arches, func(arch string, _ workspace.InstallLock) bool { return !installs[platform{name, arch}] })
		if len(arches) == 0 {
			delete(f.Workspace.InstallLocks, name)
		}
	}
}

// installSources returns the RPMs that images install, and the build roots that chose them.
func (f *Fetcher) installSources() (all []string) {
	for _, arches := range f.Workspace.InstallLocks {
		for _, lock := range arches {
			all = append(all, lock.RPMs...)
			all = append(all, f.Workspace.Config.BuildRoots[lock.Dist].Image)
		}
	}
	return all
}
