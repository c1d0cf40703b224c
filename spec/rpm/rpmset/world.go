package rpmset

import (
	"slices"
	"strings"
)

// Truth says whether a dependency holds. It is Maybe if that depends on the host.
type Truth int

// In this order, "and" is the least of its operands, and "or" the greatest.
const (
	No Truth = iota
	Maybe
	Yes
)

// world is a host that has some of a set's packages.
type world struct {
	*Set
	has  func(*Package) bool
	host func(name string) Truth
}

func everyone(*Package) bool { return true }

func (s *Set) among(has func(*Package) bool) world {
	return world{s, has, func(string) Truth { return Maybe }}
}

func (w world) holds(e expression) Truth {
	switch e.operator {
	case "and", "or":
		var truths []Truth
		for _, operand := range e.operands {
			truths = append(truths, w.holds(operand))
		}
		if e.operator == "and" {
			return slices.Min(truths)
		}
		return slices.Max(truths)
	case "if", "unless":
		return w.holdsOnCondition(e)
	}
	if slices.ContainsFunc(w.providers(e), w.has) {
		return Yes
	}
	leaves := e.leaves()
	if e.operator == "without" {
		leaves = e.operands[0].leaves()
	}
	truth := No
	for _, d := range leaves {
		if !w.owns(d.Name) {
			truth = max(truth, w.host(d.Name))
		}
	}
	return truth
}

// owns reports whether only the set can offer a name. A host may have python(abi) or perl(X)
// in another version beside the set's, but not a package of the set, or its NAME(x86-64).
func (s *Set) owns(name string) bool {
	stem, _, isQualified := strings.Cut(name, "(")
	return slices.ContainsFunc(s.offers[name], func(o offer) bool { return !isQualified || o.by.Name == stem })
}

func (w world) holdsOnCondition(e expression) Truth {
	condition := w.holds(e.operands[1])
	otherwise := Yes
	if e.operator == "unless" {
		condition = Yes - condition
		otherwise = No
	}
	if len(e.operands) > 2 {
		otherwise = w.holds(e.operands[2])
	}
	switch outcome := w.holds(e.operands[0]); {
	case condition == Yes || outcome == otherwise:
		return outcome
	case condition == No:
		return otherwise
	}
	return Maybe
}

// providers returns the packages that meet an expression each by itself, as "with" and "without" ask.
func (s *Set) providers(e expression) (found []*Package) {
	if e.operands == nil {
		for _, o := range s.offers[e.Name] {
			if e.overlaps(o.what) && !slices.Contains(found, o.by) {
				found = append(found, o.by)
			}
		}
		return found
	}
	found = s.providers(e.operands[0])
	for _, operand := range e.operands[1:] {
		others := s.providers(operand)
		if e.operator == "or" {
			found = append(found, others...)
		} else {
			found = slices.DeleteFunc(found, func(p *Package) bool { return slices.Contains(others, p) == (e.operator == "without") })
		}
	}
	return found
}

// offered returns the packages that offer any name of an expression, and words what they offer.
func (s *Set) offered(e expression) (packages []*Package, text string) {
	var texts []string
	for _, d := range e.leaves() {
		for _, o := range s.offers[d.Name] {
			text := o.by.String()
			if o.file == nil && d.Name != o.by.Name {
				text = o.what.String() + " in " + text
			}
			if !slices.Contains(texts, text) {
				texts = append(texts, text)
				packages = append(packages, o.by)
			}
		}
	}
	return packages, strings.Join(texts, " and ")
}
