package releases

import (
	"cmp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/spec/rpm/rpmver"
)

// distOrder lists the distributions of a merged release.
type distOrder []string

// orderOf follows a part that has every distribution, and else their versions,
// so that the order in which parts are named does not matter.
func orderOf(parts []*Release) distOrder {
	var all []string
	for _, part := range parts {
		all = append(all, part.Dists()...)
	}
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(rpmver.Compare(a, b), strings.Compare(a, b)) })
	all = slices.Compact(all)
	for _, part := range parts {
		if dists := part.Dists(); len(dists) == len(all) {
			return dists
		}
	}
	return all
}

// rank puts what has no distribution last.
func (o distOrder) rank(dist string) int {
	if i := slices.Index(o, dist); i >= 0 {
		return i
	}
	return len(o)
}

// compare orders builds as one build of them all does.
func (o distOrder) compare(a, b Build) int {
	return cmp.Or(o.rank(a.Dist)-o.rank(b.Dist), strings.Compare(a.Arch, b.Arch))
}

// sorted returns the parts in the order of their builds. What a record states only once
// comes from the first distribution and architecture, so that part must come first.
func (o distOrder) sorted(parts []*Release) []*Release {
	return slices.SortedStableFunc(slices.Values(parts), func(a, b *Release) int { return o.compare(a.firstBuild(), b.firstBuild()) })
}

// firstBuild has only the record's first distribution and architecture.
func (r *Record) firstBuild() (first Build) {
	if dists := r.Dists(); len(dists) > 0 {
		first.Dist = dists[0]
	}
	if arches := r.Arches(); len(arches) > 0 {
		first.Arch = arches[0]
	}
	return first
}

// variant names a build's distribution and architecture.
func (b Build) variant() string { return strings.TrimSpace(b.Dist + " " + b.Arch) }

// arrange puts a joined component in the order of one build, and derives its inputs.
func (o distOrder) arrange(c *Component) {
	// A part of images alone need not name the distributions.
	named := slices.Clone(c.Builds)
	c.Builds = slices.DeleteFunc(c.Builds, func(b Build) bool {
		return b.Dist == "" && len(b.RPMs) == 0 && slices.ContainsFunc(named, func(other Build) bool { return other.Dist != "" && other.Arch == b.Arch })
	})
	slices.SortFunc(c.Builds, o.compare)
	var listed []string
	for _, build := range c.Builds {
		if c.Inputs[build.Arch] == "" {
			c.Inputs[build.Arch] = build.Inputs
		}
		for _, file := range build.RPMs {
			listed = append(listed, build.Dist+"/"+file)
		}
	}
	position := func(rpm RPM) int { return slices.Index(listed, rpm.Dist+"/"+rpm.FileName()) }
	slices.SortStableFunc(c.RPMs, func(a, b RPM) int { return position(a) - position(b) })
	slices.SortFunc(c.Images, func(a, b Image) int { return strings.Compare(a.Name, b.Name) })
}
