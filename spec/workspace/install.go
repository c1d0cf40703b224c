package workspace

import (
	"maps"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
)

// InstallLock is what dnf chose for an image's `install` on one architecture, as the lock keeps it.
type InstallLock struct {
	Dist  string   `yaml:"dist" json:"dist"`
	Names []string `yaml:"names" json:"names"`
	// Base sums up the base and the packages that dnf took as installed.
	Base string `yaml:"base" json:"base"`
	// RPMs are URLs. The lock's files have their digests.
	RPMs []string `yaml:"rpms,omitempty" json:"rpms,omitempty"`
}

// InstallLocks has them by the image's name, and then by rpm's name for the architecture.
type InstallLocks map[string]map[string]InstallLock

// InstallLock returns an image's entry for the workspace's architecture. It is zero if there is none.
func (w *Workspace) InstallLock(image *Image) InstallLock {
	if len(image.Install) == 0 {
		return InstallLock{}
	}
	return w.InstallLocks[image.Name][w.Options.Spec.Arch.RPM]
}

// SetInstallLock changes that entry, in every reading of the workspace.
func (w *Workspace) SetInstallLock(image *Image, lock InstallLock) {
	if w.InstallLocks[image.Name] == nil {
		w.InstallLocks[image.Name] = map[string]InstallLock{}
	}
	w.InstallLocks[image.Name][w.Options.Spec.Arch.RPM] = lock
}

// InstallDist returns the distribution whose build root resolves an image's `install`, or "" if that is open.
func (w *Workspace) InstallDist(image *Image) string {
	if dists := slices.Collect(maps.Keys(w.Config.BuildRoots)); image.Dist == "" && len(dists) == 1 {
		return dists[0]
	}
	return image.Dist
}

// completeInstall sorts the names, and refuses what dnf would take for an option or for a file, whose signature it does not check.
func (image *Image) completeInstall() error {
	image.Dist = NormalDist(image.Dist)
	for i, name := range image.Install {
		name = strings.TrimSpace(name)
		if IsURL(name) || strings.HasSuffix(name, ".rpm") {
			return image.Pos.Errorf("`install` of image %s has a file, and takes only names", image.Name).Hint("list the file under `packages`")
		}
		if name == "" || strings.HasPrefix(name, "-") {
			return image.Pos.Errorf("%q in `install` is no package's name", name).Hint("write it as for `dnf install`, or remove it")
		}
		image.Install[i] = name
	}
	image.Install = sortedSet(image.Install)
	return nil
}

// checkInstall judges the first image of a lineage.
func (w *Workspace) checkInstall(lineage []*Image) error {
	image, first := lineage[0], lineage[len(lineage)-1]
	if len(image.Install) == 0 {
		return nil
	}
	dists := slices.Sorted(maps.Keys(w.Config.BuildRoots))
	switch dist := w.InstallDist(image); {
	case len(dists) == 0:
		return image.Pos.Errorf("image %s has `install`, and there is no build root whose dnf could resolve it", image.Name).
			Hint("name the distribution's image under `buildRoots` in %s", ConfigName)
	case dist == "":
		return image.Pos.Errorf("image %s has `install`, and there are several build roots", image.Name).Hint("set `dist` to one of %s", strings.Join(dists, ", "))
	case !slices.Contains(dists, dist):
		return image.Pos.Errorf("there is no build root for %s, the `dist` of image %s", dist, image.Name).Hint("%s", problem.Suggest(dist, dists))
	case first.Archive != "":
		return image.Pos.Errorf("`install` cannot be locked, since the packages of the archive %s are known only after a build", first.Archive).
			Hint("install them where the archive is made, or list their files under `packages`")
	}
	return nil
}
