package releases

import (
	"maps"
	"slices"
)

// Advisory is an advisory in a Difference.
type Advisory struct {
	ID         string   `json:"id"`
	Components []string `json:"components"`
	// Text is the message of the bump that fixed it.
	Text string `json:"text,omitempty"`
}

// fixedSince returns the advisories that components of both releases have fixed only in the second.
func fixedSince(before, after map[string]Component) []Advisory {
	return advisoriesWhere(before, after, func(was, is int) bool { return is > was }) // A first fix may have fallen short.
}

// lostSince returns the advisories that components of both releases have fixed only in the first.
func lostSince(before, after map[string]Component) []Advisory {
	return advisoriesWhere(after, before, func(is, _ int) bool { return is == 0 })
}

// advisoriesWhere picks among the fixes of components. wanted gets how often the other, and the component itself, names the advisory.
func advisoriesWhere(others, components map[string]Component, wanted func(other, own int) bool) []Advisory {
	byID := map[string]Advisory{}
	for _, name := range slices.Sorted(maps.Keys(components)) {
		other, inBoth := others[name]
		for _, fix := range components[name].Fixes {
			a := byID[fix.ID]
			if !inBoth || slices.Contains(a.Components, name) || !wanted(other.timesFixed(fix.ID), components[name].timesFixed(fix.ID)) {
				continue
			}
			if a.Text == "" {
				a.Text = fix.Text
			}
			byID[fix.ID] = Advisory{fix.ID, append(a.Components, name), a.Text}
		}
	}
	all := []Advisory{}
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		all = append(all, byID[id])
	}
	return all
}

func (c Component) timesFixed(id string) (n int) {
	for _, fix := range c.Fixes {
		if fix.ID == id {
			n++
		}
	}
	return n
}
