package advisory

import (
	"slices"
	"strings"
)

// Waiver lets an advisory pass.
type Waiver struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
	Until  string `json:"until"`
}

// WaivedBy returns the waivers that let the advisory pass, if any do. That is one for its id or an alias,
// or else one for each vulnerability upstream: a distribution's update may fix several.
func (a *Advisory) WaivedBy(waivers []Waiver) (found []Waiver) {
	if w, ok := waiverFor(a.IDs(), waivers); ok {
		return []Waiver{w}
	}
	for _, id := range a.Upstream {
		same := slices.DeleteFunc(slices.Clone(a.Upstream), func(other string) bool { return cveOf(other) != cveOf(id) })
		w, ok := waiverFor(same, waivers)
		if !ok {
			return nil
		}
		if !slices.Contains(found, w) {
			found = append(found, w)
		}
	}
	return found
}

// waiverFor spells the waiver's id as the data does.
func waiverFor(ids []string, waivers []Waiver) (Waiver, bool) {
	for _, w := range waivers {
		for _, id := range ids {
			if strings.EqualFold(w.ID, id) {
				w.ID = id
				return w, true
			}
		}
	}
	return Waiver{}, false
}

// cveOf returns CVE-2027-1 for DEBIAN-CVE-2027-1, and any other id as it is.
func cveOf(id string) string { return id[max(strings.Index(id, "CVE-"), 0):] }
