// Package skew finds the steps between two releases that Kubernetes, etcd
// or dnf does not support on a running cluster.
package skew

import (
	"fmt"
	"slices"
	"strings"
)

// Component is the part of a release's component that an upgrade depends on.
type Component struct {
	Name, Version string
	// Defaults has the text of its roles' defaults, by file.
	Defaults map[string]string
	Packages []Package
}

// Fault is one unsupported step.
type Fault struct {
	Component   string `json:"component"`
	Message     string `json:"message"`
	Consequence string `json:"consequence"`
	Fix         string `json:"fix"`
	// File is the newer release's defaults that have the fault, or "" if its version has it.
	File string `json:"file,omitempty"`
}

// Judge returns the faults of going from one release to another, and what it could not compare.
func Judge(from, to []Component) (faults []Fault, unchecked []string) {
	faults = []Fault{}
	for _, product := range []string{"Kubernetes", "etcd"} {
		old := find(from, product)
		now := find(to, product)
		if now == nil {
			continue
		}
		if old == nil {
			unchecked = append(unchecked, "the earlier release has no version of "+product)
			continue
		}
		if parse(old.Version) == nil || parse(now.Version) == nil {
			unchecked = append(unchecked, fmt.Sprintf("%s %s and %s cannot be compared", product, old.Version, now.Version))
		}
		faults = append(faults, Step(now.Name, old.Version, now.Version)...)
	}
	for _, fault := range lowered(from, to) {
		// One fault says enough of a component.
		if !slices.ContainsFunc(faults, func(f Fault) bool { return f.Component == fault.Component }) {
			faults = append(faults, fault)
		}
	}
	for _, n := range networks {
		old := n.settings(from)
		now := n.settings(to)
		if len(old) == 0 || len(now) == 0 {
			unchecked = append(unchecked, "the "+n.name+" range is not in the role defaults of both releases")
			continue
		}
		faults = append(faults, n.changes(old, now)...)
	}
	return faults, unchecked
}

// Product returns "Kubernetes" or "etcd" for a component that is one of them, and else "".
func Product(component string) string {
	component, _, _ = strings.Cut(component, "@") // A spec for one distribution, as in etcd@el9.
	switch {
	case component == "kubernetes" || component == "hyperkube" || strings.HasSuffix(component, "-kubernetes"):
		return "Kubernetes"
	case component == "etcd" || strings.HasSuffix(component, "-etcd"):
		return "etcd"
	}
	return ""
}

// find prefers the component with the product's very name.
func find(components []Component, product string) (found *Component) {
	for i, c := range components {
		if Product(c.Name) == product && (found == nil || strings.EqualFold(c.Name, product)) {
			found = &components[i]
		}
	}
	return found
}

// line is a major and a minor version.
type line struct{ major, minor int }

// lowestEtcdPatch has the patch version that etcd's upgrade guides ask of a line before the next one.
var lowestEtcdPatch = map[line]int{{3, 5}: 26, {3, 6}: 11}

// numbers are those of a version. A missing patch version is 0.
type numbers struct {
	line
	patch int
}

func parse(version string) *numbers {
	if _, rest, hasEpoch := strings.Cut(version, ":"); hasEpoch {
		version = rest
	}
	var n numbers
	if read, _ := fmt.Sscanf(strings.TrimPrefix(version, "v"), "%d.%d.%d", &n.major, &n.minor, &n.patch); read < 2 {
		return nil
	}
	return &n
}

// Step judges one component's change of version. Either version may have an epoch and a release.
func Step(component, from, to string) []Fault {
	product := Product(component)
	old := parse(from)
	now := parse(to)
	if product == "" || old == nil || now == nil {
		return nil
	}
	fault := Fault{Component: component}
	step := fmt.Sprintf("%s %s to %s", component, from, to)
	switch {
	case now.major < old.major || now.major == old.major && now.minor < old.minor:
		fault.Message = step + " is a downgrade across minor versions"
		fault.Consequence = "the older " + product + " may not read what the newer one stored"
		fault.Fix = fmt.Sprintf("stay on %d.%d, or restore an etcd snapshot from before the upgrade", old.major, old.minor)
	case now.major == old.major && now.minor > old.minor+1 || now.major > old.major && now.minor > 0:
		fault.Message = step + " skips a minor version"
		fault.Consequence = product + " upgrades a running cluster only one minor version at a time"
		fault.Fix = fmt.Sprintf("release and deploy %d.%d first", old.major, old.minor+1)
	case product == "etcd" && now.line != old.line && old.patch < lowestEtcdPatch[old.line]:
		lowest := fmt.Sprintf("%d.%d.%d", old.major, old.minor, lowestEtcdPatch[old.line])
		fault.Message = step + " starts below " + lowest
		fault.Consequence = fmt.Sprintf("etcd upgrades to %d.%d only from %s or later", now.major, now.minor, lowest)
		fault.Fix = "release and deploy " + lowest + " or a later patch version first"
	default:
		return nil
	}
	return []Fault{fault}
}
