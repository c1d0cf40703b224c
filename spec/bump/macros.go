package bump

import (
	"maps"
	"slices"

	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

// sitesOf returns where a value may be edited: in the spec, and then in the macros of caasrel.yaml that mayEdit allows.
func (p *planner) sitesOf(value spec.Tag) []spec.Site {
	sites := slices.Clone(value.Sites)
	for _, name := range value.External {
		// The dist suffix is in every release, and is no count.
		if p.mayEdit == nil || name == "dist" || !p.mayEdit(name) {
			continue
		}
		data, _ := p.read(p.before.Path(workspace.ConfigName)) // A workspace need not have one.
		if site, ok := p.before.MacroSite(data, name); ok {
			sites = append(sites, site)
		}
	}
	return sites
}

// applyAnywhere edits caasrel.yaml only if the spec alone cannot give the version, since other specs may use its macros.
func (p *planner) applyAnywhere(s step) (*workspace.Component, error) {
	edited, notes := maps.Clone(p.edited), p.notes
	bumped, err := p.apply(s)
	if err == nil || len(p.before.Config.Macros) == 0 {
		return bumped, err
	}
	p.edited = edited
	p.notes = notes
	p.mayEdit = func(string) bool { return true }
	defer func() { p.mayEdit = nil }()
	return p.apply(s)
}

// isOwnMacro reports whether no other component than c uses a macro.
func (p *planner) isOwnMacro(c *workspace.Component, name string) bool {
	return !slices.ContainsFunc(p.before.All(), func(other *workspace.Component) bool {
		_, uses := other.Spec.ExternalMacros()[name]
		return uses && other.Name != c.Name
	})
}

func (p *planner) editsConfig() bool {
	_, edited := p.edited[p.before.Path(workspace.ConfigName)]
	return edited
}

// addMacroUsers adds the components that use a macro which the plan edits, and reports whether there were any.
func (p *planner) addMacroUsers() (added bool, err error) {
	if !p.editsConfig() {
		return false, nil
	}
	for _, c := range p.before.All() {
		if _, planned := p.stepOf[c]; planned {
			continue
		}
		after, err := p.before.Reread(c, p.edited)
		if err != nil {
			return false, err
		}
		was, is := c.Spec.ExternalMacros(), after.Spec.ExternalMacros()
		for _, name := range slices.Sorted(maps.Keys(p.before.Config.Macros)) {
			if was[name] == is[name] || p.before.IsVolatile(c, name) {
				continue
			}
			added = p.add(c, after.Upstream.Text, "uses %{"+name+"}") || added
		}
	}
	return added, nil
}
