package publish

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

// RequireWhole refuses to give a name to a release that may lack a component. It is for
// a build of all components, and for a hotfix.
func (t *Target) RequireWhole() error {
	if t.Name == "" || t.Partial {
		return nil
	}
	var errs []error
	for _, gap := range t.gaps() {
		errs = append(errs, problem.New("release %s would not be whole: %w", t.Name, gap.Err).Hint("%s", problem.HintOf(gap.Err)))
	}
	for _, c := range t.workspace().Components {
		if t.From != nil && t.Read.Includes(c) && !t.Wanted.Has(c.Name) && !knows(t.From.Record, c.Name) {
			errs = append(errs, c.Spec.Main().Pos.Errorf("release %s would lack %s, which %s does not have", t.Name, c.Name, t.From.Path).
				Hint("name %s too, or pass --partial to release without it", c.Name))
		}
	}
	return errors.Join(errs...)
}

// knows reports whether a release has a component, or was asked to leave it out.
func knows(record *releases.Record, component string) bool {
	return slices.ContainsFunc(record.Components, func(c releases.Component) bool { return c.Name == component }) ||
		slices.ContainsFunc(record.Lacks, func(m releases.Missing) bool { return m.Component == component })
}

// whole lists all that the whole release has, so that a part can record what it lacks.
func (t *Target) whole() (all []releases.Missing) {
	w := t.workspace()
	for _, gap := range t.gaps() {
		path, _ := filepath.Rel(w.Root, gap.Path)
		all = append(all, releases.Missing{Path: path})
	}
	others := t.otherDists()
	for _, c := range w.Components {
		all = append(all, t.artifactsOf(t.Read.First(c), others)...)
	}
	return all
}

func (t *Target) artifactsOf(c *workspace.Component, others []otherDist) (all []releases.Missing) {
	evr := c.Spec.Main().EVR()
	evr.Release = cmp.Or(c.Release.Text, evr.Release)
	version := evr.String()
	addRPMs := func(dist, arch string) {
		all = append(all, releases.Missing{Component: c.Name, Version: version, RPMs: true, Dist: dist, Arch: arch})
	}
	needed := t.Read.Includes(c)
	for _, other := range others {
		if !c.IsFor(other.name) {
			continue
		}
		needed = true
		variants, _ := other.Variants(c) // Its spec may allow none of these architectures.
		for _, v := range variants {
			if hasRPMs(v) {
				addRPMs(other.name, v.Arch().Go)
			}
		}
	}
	variants, err := t.Read.Variants(c)
	if err != nil {
		if needed && len(all) == 0 {
			return []releases.Missing{{Component: c.Name, Version: version}} // It is for another machine to build.
		}
		return all
	}
	for _, v := range variants {
		for _, image := range c.Manifest.Images {
			if v.Dist == variants[0].Dist {
				all = append(all, releases.Missing{Component: c.Name, Version: version, Image: image.Name, Arch: v.Arch().Go})
			}
		}
		if hasRPMs(v) {
			addRPMs(v.Dist, v.Arch().Go)
		}
	}
	if t.From == nil {
		return all
	}
	// A hotfix is whole once it is built for all that its release was.
	for _, entry := range t.From.Components {
		for _, build := range entry.Builds {
			if entry.Name == c.Name && len(build.RPMs) > 0 && !t.readFor(build.Dist, build.Arch) {
				addRPMs(build.Dist, build.Arch)
			}
		}
	}
	return all
}

func hasRPMs(v read.Variant) bool {
	return slices.ContainsFunc(v.Spec.Packages, func(pkg *spec.Package) bool { return pkg.Files != nil })
}

// otherDist is a distribution that this build leaves to others. A spec may allow other architectures there.
type otherDist struct {
	name string
	*read.Release
}

// otherDists reads the workspace for the rest of its distributions, if the build is for some of them.
func (t *Target) otherDists() (others []otherDist) {
	configured, _ := read.Dists(t.workspace(), nil) // --dist may stand in for a faulty list.
	isBuilt := func(dist string) bool { return t.readFor(dist, t.workspace().Options.Spec.Arch.Go) }
	if t.From != nil || !slices.ContainsFunc(configured, isBuilt) {
		return nil
	}
	for _, dist := range slices.DeleteFunc(configured, isBuilt) {
		release, err := t.Read.ForDist(dist)
		if err != nil {
			release = t.Read // A spec may be readable only on that distribution's own builder.
		}
		others = append(others, otherDist{dist, release})
	}
	return others
}

func (t *Target) readFor(dist, arch string) bool {
	return slices.ContainsFunc(t.Read.Everywhere(nil), func(v read.Variant) bool { return v.Dist == dist && v.Arch().Go == arch })
}
