// Package rootlock brings the lock's entries for build roots up to date. It has a root's
// rpmspec read a spec, and its dnf choose the RPMs for the BuildRequires and for an image's `install`.
package rootlock

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/pipeline/internal/pack"
	"github.com/caasrel/caasrel/pipeline/internal/pack/buildroot"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmbuild"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/pipeline/internal/read/sources"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Locker settles each variant once. It is not safe for concurrent use, since it changes components in place.
type Locker struct {
	Pack    pack.Request
	Sources *sources.Fetcher
	// Env has the proxies and the variables for dnf.
	Env []string
	// Update takes the newest RPMs, even if the locked ones would do.
	Update bool

	settled map[read.Variant]bool
}

// IsLocked reports whether a variant has an entry that was made with the pinned image, and whose RPMs are pinned.
func (l *Locker) IsLocked(v read.Variant) bool {
	lock := v.Root.Lock
	return lock.Image != "" && lock.Image == l.Sources.Pin(v.Root.Image) && !slices.ContainsFunc(lock.RPMs, l.isLoose)
}

func (l *Locker) isLoose(address string) bool { return l.Sources.Pin(address) == "" }

// Settle asks the roots of some variants, and reports whether an entry has changed.
func (l *Locker) Settle(ctx context.Context, variants []read.Variant) (changed bool, err error) {
	if l.settled == nil {
		l.settled = map[read.Variant]bool{}
	}
	for _, v := range variants {
		v = l.Pack.Release.Serving(v, v.Component)
		if v.Root == nil || l.settled[v] {
			continue
		}
		l.settled[v] = true
		var first []read.Variant
		for _, c := range v.Workspace.BuildsAfter(v.Component) {
			first = append(first, read.Variant{Workspace: v.Workspace, Component: c, Dist: v.Dist})
		}
		othersChanged, err := l.Settle(ctx, first)
		if err != nil {
			return false, err
		}
		before := v.Root.Lock
		if err := l.settle(ctx, v); err != nil {
			return false, problem.Locate(err, v.Spec.Main().Pos)
		}
		differs := !reflect.DeepEqual(before, v.Root.Lock)
		if differs && l.Sources.Locked {
			return false, outOfDate(v)
		}
		changed = changed || othersChanged || differs
	}
	return changed, nil
}

func outOfDate(v read.Variant) error {
	return v.Spec.Main().Pos.Errorf("%s lacks what the build root for %s now says of %s, and --locked forbids adding it", workspace.LockName, v.Dist, v.Name).
		Hint("run `caasrel lock`, and commit the lock")
}

// mostRounds bounds a spec whose BuildRequires change with each package that is installed.
const mostRounds = 12

// settle reads the spec again after each installation, as mock does: a package may bring macros or generators.
func (l *Locker) settle(ctx context.Context, v read.Variant) error {
	lock := v.Root.Lock
	if l.Update || !l.IsLocked(v) {
		if l.Sources.Locked {
			return outOfDate(v)
		}
		if _, err := l.Sources.RootImage(ctx, v.Root.Image, v.Arch().Go); err != nil {
			return problem.Locate(err, v.Root.Pos)
		}
		lock = workspace.RootLock{Image: l.Sources.Pin(v.Root.Image), Arch: v.Arch().Go}
	}
	for range mostRounds {
		answer, err := l.read(ctx, v, lock)
		if err != nil || l.Pack.NoDeps {
			return err
		}
		lock = v.Root.Lock
		wanted, err := l.buildRequires(ctx, v, answer)
		if err != nil {
			return err
		}
		needs := v.Workspace.SplitNeeds(v.Component, wanted)
		if slices.Equal(wanted, lock.BuildRequires) && slices.Equal(needs.ForComponents, lock.ForComponents) {
			return nil
		}
		if l.Sources.Locked {
			return outOfDate(v)
		}
		lock.BuildRequires = wanted
		lock.ForComponents = needs.ForComponents
		if lock.RPMs, err = l.resolve(ctx, v, slices.Concat(needs.Others, needs.ForComponents)); err != nil {
			return err
		}
	}
	return problem.New("the BuildRequires still change after %d rounds of installing them", mostRounds).Hint("list them in the spec")
}

// apply gives a variant an entry, and with it those that share the entry.
func (l *Locker) apply(v read.Variant, lock workspace.RootLock) error {
	v.Workspace.SetRootLock(v.Component, lock)
	variants, err := l.Pack.Release.Variants(v.Component)
	if err != nil {
		return err
	}
	for _, other := range variants {
		if other.Dist != v.Dist {
			continue
		}
		if err := other.Workspace.Refresh(other.Component); err != nil {
			return err
		}
	}
	return nil
}

// read asks the root, and applies the entry with all that the root reads otherwise than caasrel.
func (l *Locker) read(ctx context.Context, v read.Variant, earlier workspace.RootLock) (answer rpmbuild.Answer, err error) {
	lock := workspace.RootLock{Image: earlier.Image, Arch: earlier.Arch, BuildRequires: earlier.BuildRequires, ForComponents: earlier.ForComponents, RPMs: earlier.RPMs}
	if err := l.apply(v, lock); err != nil {
		return answer, err
	}
	if answer, err = l.Pack.Ask(ctx, v); err != nil {
		return answer, err
	}
	if answer.Name != v.Package() {
		return answer, problem.New("the build root reads the spec's name as %s, and caasrel as %s", answer.Name, v.Package()).
			Hint("rename the file to %s.spec, or write the name itself in the tag", answer.Name)
	}
	own := v.Spec.Main().EVR()
	if answer.Version != own.Version {
		lock.Version = answer.Version
	}
	if answer.Release != own.Release {
		// With only the prefix in the lock, a bump needs no new entry.
		rest, hasCounter := strings.CutPrefix(answer.Release, v.ReleaseTag().Text)
		prefix, hasDist := strings.CutSuffix(rest, "."+v.Dist)
		if hasCounter && hasDist && prefix != "" && own.Release == v.ReleaseTag().Text+"."+v.Dist {
			lock.DistPrefix = prefix
		} else {
			lock.Release = answer.Release
		}
	}
	if err := l.apply(v, lock); err != nil {
		return answer, err
	}
	if len(answer.Sources) > 0 && !maps.Equal(answer.Sources, v.Spec.SourceTags()) {
		lock.Sources = answer.Sources
		err = l.apply(v, lock)
	}
	return answer, err
}

// buildRequires returns them sorted. The generated ones can be known only once the others are installed.
func (l *Locker) buildRequires(ctx context.Context, v read.Variant, answer rpmbuild.Answer) ([]string, error) {
	all := slices.Clone(answer.BuildRequires)
	locked := v.Root.Lock.BuildRequires
	isMissing := func(dependency string) bool { return !slices.Contains(locked, dependency) }
	if answer.Generates && !slices.ContainsFunc(all, isMissing) {
		generated, err := l.Pack.Generated(ctx, v)
		if err != nil {
			return nil, err
		}
		// A generator may print only what is still missing.
		all = slices.Concat(locked, generated)
	}
	return slices.Compact(slices.Sorted(slices.Values(all))), nil
}

// resolve pins what dnf would install, and returns the URLs.
func (l *Locker) resolve(ctx context.Context, v read.Variant, dependencies []string) (addresses []string, err error) {
	if len(dependencies) == 0 {
		return nil, nil
	}
	root, err := l.Pack.BareRoot(ctx, v)
	if err != nil {
		return nil, err
	}
	arch, err := spec.ParseArch(v.Root.Lock.Arch)
	if err != nil {
		return nil, err
	}
	repos, err := l.reposOf(v.Root.BuildRoot, arch)
	if err != nil {
		return nil, err
	}
	err = progress.Do(ctx, "resolve "+v.Name+" for "+v.Dist, func(ctx context.Context) error {
		downloads, err := root.Resolve(ctx, repos.Repos, dependencies)
		if err == nil {
			addresses, err = l.pin(ctx, repos, downloads)
		}
		return err
	})
	return addresses, err
}

// pin pins dnf's downloads, and returns their URLs in order.
func (l *Locker) pin(ctx context.Context, from repos, downloads []buildroot.Download) (addresses []string, err error) {
	for _, download := range downloads {
		address, err := l.Sources.PinRootRPM(ctx, download.File, from.origins(download.Locations), l.Update)
		if err != nil {
			return nil, err
		}
		addresses = append(addresses, address)
	}
	slices.Sort(addresses)
	return addresses, nil
}

// Fetch puts all of a variant's root in the cache, so that a build can then run offline.
func (l *Locker) Fetch(ctx context.Context, v read.Variant) error {
	image, err := l.Sources.RootImage(ctx, v.Root.Image, v.Root.Lock.Arch)
	if err != nil {
		return err
	}
	for _, layer := range image.Layers {
		if _, err := layer.Keep(ctx, l.Sources.Cache); err != nil {
			return err
		}
	}
	_, err = parallel.Map(ctx, v.Root.Lock.RPMs, l.Sources.RootRPM)
	return err
}
