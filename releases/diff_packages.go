package releases

import (
	"cmp"
	"slices"
	"strings"
)

// PackageChange is an OS package or a Go module that differs. Where an artifact holds several versions, commas join them.
type PackageChange struct {
	Delta
	// Type is golang, deb, rpm or apk.
	Type string `json:"type"`
	// Artifacts are those that it differs in, each as "image NAME" or "RPM NAME".
	Artifacts []string `json:"artifacts"`
}

// holding is what an image or a package holds, on all platforms and for all distributions.
type holding struct {
	digests []string
	// versions has those of each package, by its type and then its name.
	versions     map[string]map[string][]string
	isIncomplete bool
}

// holdings returns the artifacts of one component.
func holdings(c Component, sboms []SBOM) map[string]holding {
	all := map[string]holding{}
	for _, s := range sboms {
		if s.Component != c.Name {
			continue
		}
		image, _, _ := strings.Cut(s.Artifact, ":")
		artifact := "image " + image
		var rpm RPM
		if i := slices.IndexFunc(c.RPMs, func(rpm RPM) bool { return rpm.File == s.Artifact }); i >= 0 {
			rpm = c.RPMs[i]
			artifact = "RPM " + rpm.Name
		}
		if rpm.Debug {
			continue
		}
		h, known := all[artifact]
		if !known {
			h.versions = map[string]map[string][]string{}
		}
		h.digests = sortedSet(append(h.digests, s.Digest))
		h.isIncomplete = h.isIncomplete || len(s.Gaps) > 0
		for _, p := range s.Packages() {
			if p.Type == "rpm" && p.Name == rpm.Name && p.Image == "" {
				continue // The table of versions has it.
			}
			if h.versions[p.Type] == nil {
				h.versions[p.Type] = map[string][]string{}
			}
			h.versions[p.Type][p.Name] = append(h.versions[p.Type][p.Name], cmp.Or(p.Version, "unknown"))
		}
		all[artifact] = h
	}
	return all
}

func sortedSet(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }

func (h holding) ofType(kind string) map[string]string {
	joined := map[string]string{}
	for name, versions := range h.versions[kind] {
		joined[name] = strings.Join(sortedSet(versions), ", ")
	}
	return joined
}

// mayHide reports whether the artifact may hold packages of a type, although it lists none.
func (h holding) mayHide(kind string) bool { return h.isIncomplete && h.versions[kind] == nil }

// AddPackages compares what the artifacts of the two releases hold, given their SBOMs.
func (d *Difference) AddPackages(from, to *Record, fromSBOMs, toSBOMs []SBOM) {
	before, after := byName(from), byName(to)
	var incomplete []string
	for i := range d.Components {
		c := &d.Components[i]
		old, now := holdings(before[c.Name], fromSBOMs), holdings(after[c.Name], toSBOMs)
		for _, artifact := range union(old, now) {
			if slices.Equal(old[artifact].digests, now[artifact].digests) {
				continue
			}
			c.addPackages(artifact, old[artifact], now[artifact])
			var in []string
			if old[artifact].isIncomplete {
				in = append(in, d.From)
			}
			if now[artifact].isIncomplete {
				in = append(in, d.To)
			}
			if len(in) > 0 {
				incomplete = append(incomplete, artifact+" in "+strings.Join(in, " and "))
			}
		}
		slices.SortStableFunc(c.Packages, func(a, b PackageChange) int {
			return cmp.Or(slices.Compare(a.Artifacts, b.Artifacts), strings.Compare(a.Type, b.Type), strings.Compare(a.Name, b.Name))
		})
	}
	if len(incomplete) > 0 {
		d.Gaps = append(d.Gaps, "More packages and modules may have changed, since these SBOMs are incomplete: "+strings.Join(incomplete, "; ")+".")
	}
}

func (c *ComponentChange) addPackages(artifact string, old, now holding) {
	for _, kind := range union(old.versions, now.versions) {
		if old.mayHide(kind) || now.mayHide(kind) {
			continue // They would all pass for added, or for removed.
		}
		for _, delta := range deltas(old.ofType(kind), now.ofType(kind)) {
			i := slices.IndexFunc(c.Packages, func(p PackageChange) bool { return p.Type == kind && p.Delta == delta })
			if i < 0 {
				c.Packages = append(c.Packages, PackageChange{delta, kind, []string{artifact}})
			} else {
				c.Packages[i].Artifacts = append(c.Packages[i].Artifacts, artifact)
			}
		}
	}
}
