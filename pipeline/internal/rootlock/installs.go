package rootlock

import (
	"context"
	"slices"

	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/buildroot"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

// SettleInstalls brings the entries of some images up to date, and those of the images that
// they are built from. It reports whether one has changed. Update is only for the given ones.
func (l *Locker) SettleInstalls(ctx context.Context, platforms []read.ImageVariant) (changed bool, err error) {
	settled := map[read.ImageVariant]bool{}
	for _, platform := range platforms {
		lineage, err := l.Pack.Release.Bases(platform)
		if err != nil {
			return false, err
		}
		slices.Reverse(lineage)
		lineage = append(lineage, platform)
		for i, v := range lineage {
			if len(v.Image.Install) == 0 || settled[v] {
				continue
			}
			settled[v] = true
			resolved, err := l.settleInstall(ctx, lineage[:i+1], l.Update && slices.Contains(platforms, v))
			if err != nil {
				return false, problem.Locate(err, v.Image.Pos)
			}
			changed = changed || resolved
		}
	}
	return changed, nil
}

// settleInstall settles the last image of a lineage, and reports whether dnf was asked.
func (l *Locker) settleInstall(ctx context.Context, lineage []read.ImageVariant, update bool) (resolved bool, err error) {
	v := lineage[len(lineage)-1]
	has, err := contentOf(lineage)
	if err != nil {
		return false, err
	}
	lock := workspace.InstallLock{Dist: v.Workspace.InstallDist(v.Image), Names: v.Image.Install}
	if lock.Base, err = l.sum(ctx, has); err != nil {
		return false, err
	}
	fault := l.staleness(v.Workspace.InstallLock(v.Image), lock)
	if fault == "" && !update {
		return false, nil
	}
	if l.Sources.Locked {
		return false, problem.New("%s %s for `install` of image %s on %s, and --locked forbids changing it", workspace.LockName, fault, v.Image.Name, v.Arch().Go).
			Hint("run `caasrel lock --arch %s`, and commit the lock", v.Arch().Go)
	}
	if lock.RPMs, err = l.resolveInstall(ctx, v, has); err != nil {
		return false, err
	}
	// The base and the packages are pinned by now.
	if lock.Base, err = l.sum(ctx, has); err != nil {
		return false, err
	}
	v.Workspace.SetInstallLock(v.Image, lock)
	return true, nil
}

// staleness says what is wrong with an entry, and returns "" if it is the wanted one.
func (l *Locker) staleness(locked, wanted workspace.InstallLock) string {
	switch {
	case locked.Dist == "":
		return "has no entry"
	case locked.Dist != wanted.Dist:
		return "has another distribution"
	case !slices.Equal(locked.Names, wanted.Names):
		return "has other names"
	case locked.Base != wanted.Base:
		return "has another base"
	case slices.ContainsFunc(locked.RPMs, l.isLoose):
		return "lacks the digest of an RPM"
	}
	return ""
}

// content is what an image has before its own `install`.
type content struct {
	workspace *workspace.Workspace
	// base is empty for scratch.
	base string
	// packages are in groups, of which a later one may upgrade an earlier one.
	packages [][]read.Item
}

// contentOf needs no image to be built, so a bump or an edit of the bases' files leaves an entry as it is.
func contentOf(lineage []read.ImageVariant) (content, error) {
	has := content{workspace: lineage[0].Workspace, base: lineage[0].Image.Base}
	for i, v := range lineage {
		if i < len(lineage)-1 {
			has.packages = append(has.packages, read.ItemsOf(read.Installed(v.Workspace, v.Image)))
		}
		listed, err := read.ForImage(v.Workspace, v.Component, &workspace.Image{Pos: v.Image.Pos, Packages: v.Image.Packages})
		if err != nil {
			return has, err
		}
		has.packages = append(has.packages, listed)
	}
	return has, nil
}

// sum fetches nothing. Locks hold its result, so its recipe must not change.
func (l *Locker) sum(ctx context.Context, has content) (string, error) {
	digests := l.Sources.Pin(has.base)
	for _, item := range slices.Concat(has.packages...) {
		if item.URL != "" {
			digests += " " + l.Sources.Pin(item.PinName(has.workspace))
			continue
		}
		file, err := l.Sources.Cache.Hash(ctx, item.Path)
		if err != nil {
			return "", err
		}
		digests += " " + file.Digest
	}
	return store.Digest([]byte(digests)), nil
}

const rpmMagic = "\xed\xab\xee\xdb"

// target fetches an image's content.
func (l *Locker) target(ctx context.Context, has content, arch spec.Arch) (target buildroot.Target, err error) {
	target.Arch = arch.RPM
	if has.base != "" {
		if target.Base, err = l.Sources.Base(ctx, has.base, arch.Go); err != nil {
			return target, err
		}
	}
	for _, group := range has.packages {
		files, err := parallel.Map(ctx, group, func(ctx context.Context, item read.Item) (store.File, error) {
			if item.URL != "" {
				return item.Fetch(ctx, l.Sources)
			}
			return l.Sources.Cache.Hash(ctx, item.Path)
		})
		if err != nil {
			return target, err
		}
		isOtherKind := func(file store.File) bool { return string(file.Head(len(rpmMagic))) != rpmMagic }
		target.Added = append(target.Added, slices.DeleteFunc(files, isOtherKind))
	}
	return target, nil
}

// resolveInstall pins what dnf would install, and returns the URLs. This machine's root serves every architecture.
func (l *Locker) resolveInstall(ctx context.Context, v read.ImageVariant, has content) (addresses []string, err error) {
	declared := v.Workspace.Config.BuildRoots[v.Workspace.InstallDist(v.Image)]
	target, err := l.target(ctx, has, v.Arch())
	if err != nil {
		return nil, err
	}
	root, err := l.hostRoot(ctx, declared)
	if err != nil {
		return nil, err
	}
	repos, err := l.reposOf(declared, v.Arch())
	if err != nil {
		return nil, err
	}
	err = progress.Do(ctx, "resolve image "+v.Image.Name+" for "+v.Arch().Go, func(ctx context.Context) error {
		downloads, err := root.ResolveFor(ctx, target, repos.Repos, v.Image.Install)
		if err == nil {
			addresses, err = l.pin(ctx, repos, downloads)
		}
		return err
	})
	return addresses, err
}
