package bump

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/rpm/rpmver"
	"github.com/caasrel/caasrel/spec/workspace"
)

// breach is a requirement of one component on another's package, which held before a bump and does not after it.
type breach struct {
	requirer, provider *workspace.Component
	// pkg has the requirement, as it reads after the bump.
	pkg         string
	requirement spec.Dependency
	offered     spec.EVR
}

// offer is a version under which a component's package meets requirements of one name.
type offer struct {
	component *workspace.Component
	version   spec.EVR
}

// reading gives a component's spec, as it is before or after the bump.
type reading func(*workspace.Component) *spec.Spec

func (p *planner) offers(read reading) map[string][]offer {
	offers := map[string][]offer{}
	for _, c := range p.before.Components {
		for _, pkg := range read(c).Packages {
			if pkg.Files == nil {
				continue
			}
			offers[pkg.Name] = append(offers[pkg.Name], offer{c, pkg.EVR()})
			for _, d := range pkg.Dependencies {
				if d.Relation == spec.Provides && d.Version != "" {
					offers[d.Name] = append(offers[d.Name], offer{c, rpmver.Parse(d.Version)})
				}
			}
		}
	}
	return offers
}

// unmet lists the requirements that siblings offer only in other versions.
func (p *planner) unmet(read reading) (all []breach) {
	offers := p.offers(read)
	isa := "(" + p.before.Options.Spec.Arch.ISA + ")"
	for _, c := range p.before.Components {
		for _, pkg := range read(c).Packages {
			for _, d := range pkg.Dependencies {
				if pkg.Files == nil || d.Relation != spec.Requires || d.Version == "" {
					continue
				}
				candidates := slices.DeleteFunc(slices.Clone(offers[strings.TrimSuffix(d.Name, isa)]), func(o offer) bool { return !o.component.SharesDistWith(c) })
				isMet := slices.ContainsFunc(candidates, func(o offer) bool { return d.Accepts(o.version) })
				if !isMet && len(candidates) > 0 && candidates[0].component != c {
					all = append(all, breach{c, candidates[0].component, pkg.Name, d, candidates[0].version})
				}
			}
		}
	}
	return all
}

func (b breach) isSame(other breach) bool {
	return b.pkg == other.pkg && b.requirement.Name == other.requirement.Name
}

// breaches takes the components of the steps as they read after the bump.
func (p *planner) breaches(bumped []*workspace.Component) []breach {
	after := p.unmet(func(c *workspace.Component) *spec.Spec {
		if i, ok := p.stepOf[c]; ok {
			return bumped[i].Spec
		}
		return c.Spec
	})
	if len(after) == 0 {
		return nil
	}
	before := p.unmet(func(c *workspace.Component) *spec.Spec { return c.Spec })
	return slices.DeleteFunc(after, func(b breach) bool { return slices.ContainsFunc(before, b.isSame) })
}

// addLeaders keeps a follower in step with its leader where one requires the other's very release.
// It reports whether it added a step.
func (p *planner) addLeaders(bumped []*workspace.Component) (added bool) {
	for _, b := range p.breaches(bumped) {
		for _, pair := range [][2]*workspace.Component{{b.requirer, b.provider}, {b.provider, b.requirer}} {
			follower, leader := pair[0], pair[1]
			if p.before.Leader(follower) == leader {
				added = p.add(leader, "", "in step with "+follower.Name) || added
			}
		}
	}
	return added
}

// noteBreaches warns, and does not refuse: the next bump or edit may mend the requirement.
func (p *planner) noteBreaches(bumped []*workspace.Component) {
	for _, b := range p.breaches(bumped) {
		p.notef("warning: %s requires %s, but %s is now at %s, so a build refuses the two\n  hint: %s", b.pkg, b.requirement, b.requirement.Name, b.offered, p.remedy(b))
	}
}

func (p *planner) remedy(b breach) string {
	_, requirerRises := p.stepOf[b.requirer]
	_, providerRises := p.stepOf[b.provider]
	follows := fmt.Sprintf("`follows: %s` to the component.yaml of %s", b.provider.Name, b.requirer.Name)
	switch {
	case providerRises && !requirerRises && p.mendedByFollowing(b, b.provider, b.requirer):
		return fmt.Sprintf("add %s, so that they rise together, and run `caasrel bump %s` this once", follows, b.requirer.Name)
	case requirerRises && !providerRises && p.mendedByFollowing(b, b.requirer, b.provider):
		return fmt.Sprintf("bump %s likewise; then add %s, so that they rise together", b.provider.Name, follows)
	}
	return fmt.Sprintf("change the requirement in %s, and bump it; `follows` keeps only one such as %s = %%{version}-%%{release} true", b.requirer.Name, b.requirement.Name)
}

// mendedByFollowing tries the bump again, with one of the two components taken along by the other.
func (p *planner) mendedByFollowing(b breach, leader, follower *workspace.Component) bool {
	if p.before.Leader(b.requirer) != nil || p.before.Leader(b.provider) == b.requirer || leader.Upstream.Text != follower.Upstream.Text {
		return false
	}
	trial, err := newPlanner(p.before, p.Request)
	if err != nil {
		return false
	}
	trial.followers[leader] = append(trial.followers[leader], follower)
	bumped, err := trial.complete()
	return err == nil && !slices.ContainsFunc(trial.breaches(bumped), b.isSame)
}
