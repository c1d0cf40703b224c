package skew

import (
	"fmt"
	"slices"

	"github.com/caasrel/caasrel/spec/rpm/rpmver"
)

// Package is a package's version for one distribution, which may be "".
type Package struct {
	Name, Dist string
	EVR        rpmver.EVR
}

// lowered returns a fault for each component that has a package below its earlier version. A package may move
// between components.
func lowered(from, to []Component) (faults []Fault) {
	type key struct{ name, dist string }
	earlier := map[key]rpmver.EVR{}
	for _, c := range from {
		for _, p := range c.Packages {
			earlier[key{p.Name, p.Dist}] = p.EVR
		}
	}
	for _, c := range to {
		i := slices.IndexFunc(c.Packages, func(p Package) bool {
			old, known := earlier[key{p.Name, p.Dist}]
			return known && p.EVR.Compare(old) < 0
		})
		if i < 0 {
			continue
		}
		p := c.Packages[i]
		old := earlier[key{p.Name, p.Dist}]
		fix := "raise its release above " + old.Release
		old.Release, p.EVR.Release = "", ""
		if p.EVR.Compare(old) < 0 {
			fix = "stay on " + old.String() + " or later; or, to go back, raise the spec's Epoch"
		}
		faults = append(faults, Fault{
			Component:   c.Name,
			Message:     fmt.Sprintf("the package %s goes down from %s to %s", p.Name, earlier[key{p.Name, p.Dist}], c.Packages[i].EVR),
			Consequence: "dnf keeps the installed package, and so hosts never get this one",
			Fix:         fix,
		})
	}
	return faults
}
