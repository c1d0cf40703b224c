package published

import (
	"context"
	"slices"

	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/bump"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Hotfix returns the components to build on top of a release: the named ones, and
// those of the release that a bump of them takes along.
func Hotfix(w *workspace.Workspace, named []*workspace.Component, from *releases.Release) ([]*workspace.Component, error) {
	req := bump.Request{Author: func() string { return "caasrel" }}
	for _, c := range named {
		req.Targets = append(req.Targets, bump.Target{Component: c})
	}
	plan, err := bump.Make(w, req)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(w.Components), func(c *workspace.Component) bool {
		follows := slices.ContainsFunc(plan.Changes, func(change bump.Change) bool { return change.Name == c.Name })
		released := slices.ContainsFunc(from.Components, func(entry releases.Component) bool { return entry.Name == c.Name })
		return !slices.Contains(named, c) && (!follows || !released)
	}), nil
}

// take adds every component of the release From that is not wanted.
func (f *finder) take(ctx context.Context, found *Found) error {
	if f.From == nil {
		return nil
	}
	found.taken = read.Reused{Images: map[string]*read.PublishedImage{}, RPMs: map[read.Variant][]read.PublishedRPM{}}
	for _, entry := range f.From.Components {
		// A component's name gains or loses its distribution when another spec starts or stops sharing it.
		replaces := func(c *workspace.Component) bool {
			return c.Name == entry.Name || workspace.SharedName(c.Name) == workspace.SharedName(entry.Name) &&
				slices.ContainsFunc(entry.Builds, func(b releases.Build) bool { return c.IsFor(b.Dist) })
		}
		if slices.ContainsFunc(f.Components, replaces) {
			continue
		}
		c, err := f.Hasher.Release.Workspace().Find(entry.Name)
		if err != nil {
			c = &workspace.Component{Name: entry.Name} // The workspace has dropped it since.
		}
		for _, image := range entry.Images {
			match, err := f.open(ctx, f.From.Store(), c, image)
			if err != nil {
				return err
			}
			found.taken.Images[image.Name] = match.PublishedImage
		}
		for _, v := range f.Hasher.Release.Everywhere(c) {
			rpms := slices.DeleteFunc(slices.Clone(entry.RPMs), func(rpm releases.RPM) bool {
				return rpm.Dist != v.Dist || rpm.Arch != "noarch" && rpm.Arch != v.Arch().RPM
			})
			found.taken.Taken = append(found.taken.Taken, v)
			found.taken.RPMs[v] = f.chunks(f.From, rpms)
		}
		found.Taken = append(found.Taken, entry)
	}
	return f.refuseChanged(ctx, found.Taken)
}
