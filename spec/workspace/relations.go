package workspace

import (
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/rpm/rpmver"
)

// checkReferences refuses names in component.yaml files that lead nowhere.
func (w *Workspace) checkReferences() error {
	known := func(name string, at problem.Pos) error {
		if _, err := w.Find(name); err != nil {
			return at.Errorf("%s", err.Error()).Hint("%s", problem.HintOf(err))
		}
		return nil
	}
	images := map[string]problem.Pos{}
	for _, c := range w.All() {
		for _, r := range c.Manifest.Requires {
			if err := known(r.Component, r.Pos); err != nil {
				return err
			}
		}
		if c.Manifest.Follows != "" {
			if err := known(c.Manifest.Follows, c.Manifest.Pos); err != nil {
				return err
			}
		}
		for leader, steps := w.Leader(c), 0; leader != nil; leader, steps = w.Leader(leader), steps+1 {
			if steps > len(w.Components)+len(w.Disabled) {
				return c.Manifest.Pos.Errorf("`follows` leads from %s in a circle", c.Name).Hint("let one component lead")
			}
		}
		for _, image := range c.Manifest.Images {
			if first, ok := images[image.Name]; ok && !slices.Contains(w.Disabled, c) {
				return image.Pos.Errorf("image %s is also declared at %s", image.Name, first).Hint("rename one of the two")
			}
			images[image.Name] = image.Pos
		}
	}
	return w.checkBases()
}

// Leader returns the component that c follows, or nil.
func (w *Workspace) Leader(c *Component) *Component {
	if c.Manifest.Follows == "" {
		return nil
	}
	leader, _ := w.Find(c.Manifest.Follows)
	return leader
}

// Unmet returns an error for each `requires` or `follows` of c that does not hold.
func (w *Workspace) Unmet(c *Component) (unmet []*spec.Error, err error) {
	if leader := w.Leader(c); leader != nil && leader.Upstream.Text != c.Upstream.Text {
		unmet = append(unmet, c.Upstream.Pos.Errorf("%s is at %s, but follows %s, which is at %s",
			c.Name, c.Upstream.Text, leader.Name, leader.Upstream.Text).Hint("run `caasrel bump %s`", leader.Name))
	}
	for _, r := range c.Manifest.Requires {
		constraint, err := rpmver.ParseConstraint(r.Version, r.Pos)
		if err != nil {
			return nil, err
		}
		applies, err := w.holds(r.When, r.Pos)
		if err != nil {
			return nil, err
		}
		other, _ := w.Find(r.Component)
		constraint.IncludePrerelease = true
		if version, err := semver.NewVersion(other.Semver()); !applies || err == nil && constraint.Check(version) {
			continue
		}
		when := ""
		otherwise := ""
		if r.When != "" {
			when = " when " + r.When
			otherwise = ", or change that value with --set"
		}
		unmet = append(unmet, r.Pos.Errorf("%s requires %s %s%s, but %s is at %s", c.Name, other.Name, r.Version, when, other.Name, other.Semver()).
			Hint("run `caasrel bump %s --upstream VERSION` with a version that fits%s", other.Name, otherwise))
	}
	return unmet, nil
}
