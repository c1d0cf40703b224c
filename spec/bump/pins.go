package bump

import (
	"errors"
	"slices"

	"github.com/caasrel/caasrel/internal/rpmver"
	"github.com/caasrel/caasrel/spec/workspace"
)

// rewriteVersionPins comes before the specs are edited, since a pin may lie in one.
func (p *planner) rewriteVersionPins(s step) error {
	c := s.component
	if err := errors.Join(p.before.CheckPins(c)...); err != nil || s.upstream == "" {
		return err
	}
	for _, pin := range c.Manifest.Pins {
		if !pin.HoldsRelease() {
			if err := p.rewritePin(c, pin, map[string]string{workspace.PinVersion: s.upstream}); err != nil {
				return err
			}
			p.addOwner(c, pin)
		}
	}
	return nil
}

// rewriteReleasePins comes after, when the new release is known.
func (p *planner) rewriteReleasePins(c, after *workspace.Component) error {
	for _, pin := range c.Manifest.Pins {
		if pin.HoldsRelease() {
			if err := p.rewritePin(c, pin, after.PinValues()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *planner) addOwner(c *workspace.Component, pin workspace.Pin) {
	if owner := p.before.Owner(c.Path(pin.File)); owner != nil {
		p.add(owner, "", "pins "+c.Name)
	}
}

func (p *planner) rewritePin(c *workspace.Component, pin workspace.Pin, values map[string]string) error {
	path := c.Path(pin.File)
	data, err := p.read(path)
	if err != nil {
		return err
	}
	places, err := c.FindPin(pin, data)
	if err != nil {
		return err
	}
	owner := p.before.Owner(path)
	for _, at := range slices.Backward(places) {
		value := values[at.Placeholder]
		if at.Placeholder == workspace.PinVersion && (owner == nil || owner.Spec.Path != path) {
			value = rpmver.ToSemver(value)
		}
		if at.Suffix == "-"+c.Release.Text {
			return at.Pos.Errorf("the pin %q leaves out the %s after the version, which is the release of %s", pin.Match, at.Suffix, c.Name).
				Hint("end the match at %s with {version}-{release}, or with {version}%s if that number is to stay", pin.Pos, at.Suffix)
		} else if at.Suffix != "" {
			p.notef("%s: the %s after the version stays. If it is the release, end the pin's match with {version}-{release}.", at.Pos, at.Suffix)
		}
		data = splice(data, at.Start, at.End, value)
	}
	p.edited[path] = data
	return nil
}
