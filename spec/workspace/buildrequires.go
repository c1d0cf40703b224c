package workspace

import (
	"slices"
	"strings"

	"github.com/caasrel/caasrel/spec"
)

// OwnPackage is a package of the release that goes into another component's build root.
type OwnPackage struct {
	Component *Component
	Name      string
}

// BuildNeeds is a list of BuildRequires, split by who meets them.
type BuildNeeds struct {
	// Own has the release's packages that they name, and those that these require.
	Own []OwnPackage
	// Others are left to dnf.
	Others []string
	// ForComponents are left to dnf for the sake of Own. Their BuildRequires are among
	// them, since only a build shows which libraries a package needs.
	ForComponents []string
}

// Components returns those of Own, each once.
func (n BuildNeeds) Components() (all []*Component) {
	for _, pkg := range n.Own {
		if !slices.Contains(all, pkg.Component) {
			all = append(all, pkg.Component)
		}
	}
	return all
}

// BuildRequires returns those that the spec spells out, and those that its build root has found.
func (c *Component) BuildRequires() (all []string) {
	if c.Root != nil {
		all = slices.Clone(c.Root.Lock.BuildRequires)
	}
	for _, d := range c.Spec.BuildRequires {
		all = append(all, d.String())
	}
	return sortedSet(all)
}

// BuildsAfter returns the components whose packages go into a component's build root.
func (w *Workspace) BuildsAfter(c *Component) []*Component {
	if !c.WantsRoot {
		return nil
	}
	return w.SplitNeeds(c, c.BuildRequires()).Components()
}

// SplitNeeds looks up each name among the other components. rpm judges the versions when it builds.
func (w *Workspace) SplitNeeds(c *Component, buildRequires []string) (needs BuildNeeds) {
	var visit func(dependency string, others *[]string)
	visit = func(dependency string, others *[]string) {
		owner, pkg := w.provider(c, dependency)
		if owner == nil {
			*others = append(*others, dependency)
			return
		}
		if slices.Contains(needs.Own, OwnPackage{owner, pkg.Name}) {
			return
		}
		needs.Own = append(needs.Own, OwnPackage{owner, pkg.Name})
		for _, d := range pkg.Dependencies {
			if d.Relation == spec.Requires {
				visit(d.String(), &needs.ForComponents)
			}
		}
		for _, further := range owner.BuildRequires() {
			visit(further, &needs.ForComponents)
		}
	}
	for _, dependency := range buildRequires {
		visit(dependency, &needs.Others)
	}
	needs.ForComponents = sortedSet(needs.ForComponents)
	return needs
}

// provider returns the package of another component that has a dependency's name, or provides it by a tag.
func (w *Workspace) provider(c *Component, dependency string) (*Component, *spec.Package) {
	name, _, _ := strings.Cut(dependency, " ")
	withoutISA := strings.TrimSuffix(name, "("+w.Options.Spec.Arch.ISA+")")
	provides := func(d spec.Dependency) bool { return d.Relation == spec.Provides && d.Name == name }
	for _, other := range w.Components {
		if other.Name == c.Name || !other.SharesDistWith(c) || w.Options.Dist != "" && !other.IsFor(w.Options.Dist) {
			continue
		}
		for _, pkg := range other.Spec.Packages {
			if pkg.Files != nil && (pkg.Name == withoutISA || slices.ContainsFunc(pkg.Dependencies, provides)) {
				return other, pkg
			}
		}
	}
	return nil, nil
}

func sortedSet(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
