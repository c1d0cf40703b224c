package bump

import (
	"errors"
	"slices"

	"github.com/caasrel/caasrel/spec/internal/pin"
	"github.com/caasrel/caasrel/spec/rpm/rpmver"
	"github.com/caasrel/caasrel/spec/workspace"
)

func holdsRelease(declared workspace.Pin) bool { return pin.HoldsRelease(declared.Match) }

func subjectOf(c *workspace.Component) pin.Subject {
	return pin.Subject{Name: c.Name, Version: c.Upstream.Text, Release: c.Release.Text, Tag: c.Tag}
}

// rewriteVersionPins comes before the specs are edited, since a pin may lie in one.
func (p *planner) rewriteVersionPins(s step) error {
	c := s.component
	if err := errors.Join(p.before.CheckPins(c)...); err != nil || s.upstream == "" {
		return err
	}
	for _, declared := range c.Manifest.Pins {
		if !holdsRelease(declared) {
			if err := p.rewritePin(c, declared, pin.Subject{Version: s.upstream}); err != nil {
				return err
			}
			p.addOwner(c, declared)
		}
	}
	return nil
}

// rewriteReleasePins comes after, when the new release is known.
func (p *planner) rewriteReleasePins(c, after *workspace.Component) error {
	for _, declared := range c.Manifest.Pins {
		if holdsRelease(declared) {
			if err := p.rewritePin(c, declared, subjectOf(after)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *planner) addOwner(c *workspace.Component, declared workspace.Pin) {
	for _, owner := range p.before.Owners(c.Path(declared.File)) {
		p.add(owner, "", "pins "+c.Name)
	}
}

func (p *planner) rewritePin(c *workspace.Component, declared workspace.Pin, next pin.Subject) error {
	path := c.Path(declared.File)
	data, err := p.read(path)
	if err != nil {
		return err
	}
	matches, err := pin.Find(pin.Pin{Pos: declared.Pos, Path: path, Match: declared.Match}, subjectOf(c), data)
	if err != nil {
		return err
	}
	owner := p.before.Owner(path)
	for _, at := range slices.Backward(matches) {
		value := next.Value(at.Placeholder)
		if at.Placeholder == pin.Version && (owner == nil || owner.Spec.Path != path) {
			value = rpmver.ToSemver(value)
		}
		if at.Suffix == "-"+c.Release.Text {
			return at.Pos.Errorf("the pin %q leaves out the %s after the version, which is the release of %s", declared.Match, at.Suffix, c.Name).
				Hint("end the match at %s with {version}-{release}, or with {version}%s if that number is to stay", declared.Pos, at.Suffix)
		}
		if at.Suffix != "" {
			p.notef("%s: the %s after the version stays. If it is the release, end the pin's match with {version}-{release}.", at.Pos, at.Suffix)
		}
		data = splice(data, at.Start, at.End, value)
	}
	p.edited[path] = data
	return nil
}
