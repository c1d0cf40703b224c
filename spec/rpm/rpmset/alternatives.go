package rpmset

import (
	"fmt"
	"slices"
)

type pair [2]*Package

// choices are what the conflicts in a set ask a host to choose between.
type choices struct {
	// rivals has, in both orders, the packages that exclude each other.
	rivals map[pair]bool
	// declared are the rich conflicts that hold in the whole set. One may need several packages to hold.
	declared []conflict
	// faults are the conflicts that mean a wrong version, and no choice.
	faults []Fault
}

type conflict struct {
	of *Package
	expression
}

func (s *Set) choices(clashes []Fault) choices {
	c := choices{rivals: map[pair]bool{}}
	exclude := func(a, b *Package) {
		c.rivals[pair{a, b}] = true
		c.rivals[pair{b, a}] = true
	}
	var bounds []Fault
	for _, p := range s.packages {
		for _, o := range s.offers[p.Name] {
			if o.by != p && o.by.Name == p.Name {
				exclude(p, o.by) // A host has one version of a package.
			}
		}
		for _, d := range p.Conflicts {
			e := parse(d)
			if d.Name != e.Name && s.among(everyone).holds(e) == Yes {
				c.declared = append(c.declared, conflict{p, e})
			}
			for _, other := range s.excluded(p, e) {
				if other.Name == d.Name && d.Flags&(less|greater) != 0 {
					bounds = append(bounds, Fault{Conflict, p, []*Package{other}, d.Name, fmt.Sprintf("%s conflicts with %s, and the release has %s", p, d, other)})
				} else {
					exclude(p, other)
				}
			}
		}
	}
	// A bound on a sibling's version says that another version would do, unless the two stand in for each other.
	for _, bound := range bounds {
		a, b := bound.Package, bound.Others[0]
		isReturned := slices.ContainsFunc(bounds, func(f Fault) bool { return f.Package == b && f.Others[0] == a })
		sharePath := slices.ContainsFunc(clashes, func(f Fault) bool {
			return f.Package == a && f.Others[0] == b || f.Package == b && f.Others[0] == a
		})
		if c.rivals[pair{a, b}] || isReturned || sharePath {
			exclude(a, b)
		} else {
			c.faults = append(c.faults, bound)
		}
	}
	return c
}

// excluded returns the other packages that are each enough for a conflict of p to hold.
func (s *Set) excluded(p *Package, e expression) []*Package {
	if s.among(everyone).holds(e) != Yes {
		return nil
	}
	if e.operands == nil {
		return slices.DeleteFunc(s.providers(e), func(other *Package) bool { return other == p })
	}
	candidates, _ := s.offered(e)
	return slices.DeleteFunc(candidates, func(other *Package) bool {
		return other == p || s.among(func(q *Package) bool { return q == p || q == other }).holds(e) != Yes
	})
}

// maxSteps ends a search that has too many choices. The package then counts as installable.
const maxSteps = 10_000

// search looks for packages that meet each other's requirements, with no conflict among them.
type search struct {
	*Set
	choices
	chosen []*Package
	// tried has each package that was chosen at some time.
	tried []*Package
	steps int
}

// uninstallable finds out whether all that a package needs can be on one host.
func (s *Set) uninstallable(p *Package, c choices) []Fault {
	search := &search{Set: s, choices: c}
	if search.with(p) {
		return nil
	}
	return []Fault{{Conflict, p, search.tried[1:], p.Name, fmt.Sprintf("%s cannot be installed without packages that conflict, among %v", p, search.tried)}}
}

func (s *search) isChosen(p *Package) bool { return slices.Contains(s.chosen, p) }

// with reports whether the chosen packages and one more can be completed.
func (s *search) with(p *Package) bool {
	s.steps++
	if !slices.Contains(s.tried, p) {
		s.tried = append(s.tried, p)
	}
	s.chosen = append(s.chosen, p)
	defer func() { s.chosen = s.chosen[:len(s.chosen)-1] }()
	host := s.among(s.isChosen)
	if slices.ContainsFunc(s.chosen, func(other *Package) bool { return s.rivals[pair{p, other}] }) ||
		slices.ContainsFunc(s.declared, func(c conflict) bool { return s.isChosen(c.of) && host.holds(c.expression) == Yes }) {
		return false
	}
	open, found := s.openRequirement(host)
	if !found || s.steps > maxSteps {
		return true
	}
	candidates, _ := s.offered(open)
	return slices.ContainsFunc(candidates, func(next *Package) bool { return !s.isChosen(next) && s.with(next) })
}

// openRequirement returns one that the chosen packages leave unmet. One that
// the whole set leaves unmet is a fault of its own.
func (s *search) openRequirement(host world) (expression, bool) {
	for _, p := range s.chosen {
		for _, d := range p.Requires {
			if e := parse(d); host.holds(e) == No && s.among(everyone).holds(e) != No {
				return e, true
			}
		}
	}
	return expression{}, false
}
