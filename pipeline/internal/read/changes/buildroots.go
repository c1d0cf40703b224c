package changes

import (
	"context"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/spec/workspace"
)

// changedRoots names what differs in a component's build roots.
func (p comparison) changedRoots(ctx context.Context, old, c *workspace.Component) (names []string, err error) {
	if !old.WantsRoot && !c.WantsRoot {
		return nil, nil
	}
	earlier := p.base.w.RootLocks[p.base.w.SpecName(old.Spec.Path)]
	present := p.now.w.RootLocks[p.now.w.SpecName(c.Spec.Path)]
	for _, dist := range keysOfBoth(p.base.w.Config.BuildRoots, p.now.w.Config.BuildRoots) {
		was, is := p.base.w.Config.BuildRoots[dist].Image, p.now.w.Config.BuildRoots[dist].Image
		// The root of a new distribution changes no version that exists.
		isNew := was == "" && len(p.base.w.Config.Dists) > 0 && !slices.Contains(p.base.w.Config.Dists, dist)
		isRenamed := p.base.lock.Digest(was) != "" && p.base.lock.Digest(was) == p.now.lock.Digest(is)
		differs := was != is && !isNew && !isRenamed || p.repinned(is)
		for target, lock := range present {
			if before, known := earlier[target]; known && strings.HasPrefix(target, dist+".") {
				differs = differs || !slices.Equal(p.base.digests(before.RPMs), p.now.digests(lock.RPMs))
			}
		}
		if differs {
			names = append(names, "the build root for "+dist)
		}
	}
	before, err := read.RootMacros(ctx, p.base.w, old)
	if err != nil {
		return nil, p.base.unreadable(err)
	}
	after, err := read.RootMacros(ctx, p.now.w, c)
	for _, name := range keysOfBoth(before, after) {
		if before[name] != after[name] {
			names = append(names, name)
		}
	}
	for _, other := range p.now.w.BuildsAfter(c) {
		if was, _ := p.base.w.Find(other.Name); was == nil || was.Spec.Main().EVR() != other.Spec.Main().EVR() {
			names = append(names, "the component "+other.Name)
		}
	}
	return names, err
}

func (s side) digests(sources []string) (all []string) {
	for _, source := range sources {
		all = append(all, s.lock.Digest(source))
	}
	slices.Sort(all)
	return all
}
