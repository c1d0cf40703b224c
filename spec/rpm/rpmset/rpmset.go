// Package rpmset judges whether packages install together, as rpm would, from their headers alone.
package rpmset

import (
	"fmt"
	"slices"

	"github.com/caasrel/caasrel/spec/rpm/rpmver"
)

// Package is what a header says of a package. Provides need not repeat its own name.
type Package struct {
	Name                                     string
	EVR                                      rpmver.EVR
	Provides, Requires, Conflicts, Obsoletes []Dependency
	Files                                    []File
}

// String returns NAME-[EPOCH:]VERSION-RELEASE.
func (p *Package) String() string { return p.Name + "-" + p.EVR.String() }

// Kind is the kind of a fault.
type Kind int

// The kinds of fault.
const (
	// Unmet is a requirement that the set has only in another version.
	Unmet Kind = iota
	// Conflict is a conflict with the version that the set has, or between what a package needs.
	Conflict
	// Obsoleted is a package that another of the set replaces.
	Obsoleted
	// Clash is a path with two contents.
	Clash
)

// Fault is one reason why packages do not install together.
type Fault struct {
	Kind    Kind
	Package *Package
	// Others are the other packages that have a part in it.
	Others []*Package
	// Subject is the dependency's name, or the path.
	Subject string
	Message string
}

// Verdict is what Check found. rpm installs the whole set if it has neither faults nor alternatives.
type Verdict struct {
	Faults []Fault
	// HasAlternatives is set if some packages declare that a host must choose between them.
	HasAlternatives bool
}

// Check judges a set. A name that no package of the set offers is left to the host.
func Check(packages []*Package) Verdict {
	s := NewSet(packages)
	clashes := s.clashes()
	choices := s.choices(clashes)
	verdict := Verdict{Faults: choices.faults, HasAlternatives: len(choices.declared)+len(choices.rivals) > 0}
	for _, p := range packages {
		unmet := s.unmet(p, choices)
		verdict.Faults = slices.Concat(verdict.Faults, unmet, s.obsoleted(p, choices))
		if len(unmet) == 0 && verdict.HasAlternatives {
			verdict.Faults = append(verdict.Faults, s.uninstallable(p, choices)...)
		}
	}
	for _, clash := range clashes {
		if !choices.rivals[pair{clash.Package, clash.Others[0]}] {
			verdict.Faults = append(verdict.Faults, clash)
		}
	}
	return verdict
}

// Set finds packages by what they offer.
type Set struct {
	packages []*Package
	offers   map[string][]offer
}

// offer is a capability or a path of a package.
type offer struct {
	by   *Package
	what Dependency
	// file is nil for a capability.
	file *File
}

// NewSet indexes packages.
func NewSet(packages []*Package) *Set {
	s := &Set{packages: packages, offers: map[string][]offer{}}
	for _, p := range packages {
		for _, d := range append([]Dependency{p.self()}, p.Provides...) {
			s.offers[d.Name] = append(s.offers[d.Name], offer{by: p, what: d})
		}
		for i := range p.Files {
			f := &p.Files[i]
			s.offers[f.Path] = append(s.offers[f.Path], offer{by: p, file: f})
		}
	}
	return s
}

// Meets reports whether a requirement holds, or may hold. host says whether there is
// something of a name that no package of the set offers.
func (s *Set) Meets(d Dependency, host func(name string) Truth) bool {
	return world{Set: s, has: everyone, host: host}.holds(parse(d)) != No
}

func (s *Set) unmet(p *Package, c choices) (faults []Fault) {
	beside := s.among(func(other *Package) bool { return !c.rivals[pair{p, other}] })
	for _, d := range p.Requires {
		e := parse(d)
		if beside.holds(e) != No {
			continue
		}
		others, offered := s.offered(e)
		fault := Fault{Kind: Unmet, Package: p, Others: others, Subject: d.Name}
		fault.Message = fmt.Sprintf("%s requires %s, and the release has %s", p, d, offered)
		if s.among(everyone).holds(e) != No {
			fault.Kind = Conflict
			fault.Message = fmt.Sprintf("%s requires %s, and conflicts with what provides it", p, d)
		}
		faults = append(faults, fault)
	}
	return faults
}

// obsoleted compares with the names of packages, since Obsoletes never matches what they provide.
func (s *Set) obsoleted(p *Package, c choices) (faults []Fault) {
	for _, d := range p.Obsoletes {
		for _, other := range s.packages {
			if other.Name == d.Name && other != p && d.overlaps(other.self()) && !c.rivals[pair{p, other}] {
				faults = append(faults, Fault{Obsoleted, p, []*Package{other}, d.Name, fmt.Sprintf("%s obsoletes %s, and the release has %s", p, d, other)})
			}
		}
	}
	return faults
}
