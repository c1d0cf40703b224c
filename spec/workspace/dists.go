package workspace

import (
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
)

// distSeparator joins a name that several specs share with the first distribution of each, as in policy@el9.
const distSeparator = "@"

// NormalDist returns a distribution in lower case and without a leading dot.
func NormalDist(name string) string {
	return strings.ToLower(strings.TrimPrefix(strings.TrimSpace(name), "."))
}

// IsFor reports whether the component is built for a distribution.
func (c *Component) IsFor(dist string) bool {
	return len(c.Manifest.Dists) == 0 || slices.Contains(c.Manifest.Dists, dist)
}

// SharesDistWith reports whether some distribution gets both components.
func (c *Component) SharesDistWith(other *Component) bool {
	return len(c.Manifest.Dists) == 0 || slices.ContainsFunc(c.Manifest.Dists, other.IsFor)
}

// SharedName returns a component's name less the distribution that tells it from others of that name.
func SharedName(name string) string {
	shared, _, _ := strings.Cut(name, distSeparator)
	return shared
}

// nameByDist gives the components that share a name each a name of its own, by which records and commands tell them apart.
func nameByDist(all []*Component) {
	uses := map[string]int{}
	for _, c := range all {
		uses[strings.ToLower(c.Name)]++
	}
	for _, c := range all {
		if uses[strings.ToLower(c.Name)] > 1 {
			c.Name += distSeparator + c.Manifest.Dists[0]
		}
	}
}

// Find returns a component, even a disabled one, by its own name, its package's or its spec file's.
func (w *Workspace) Find(name string) (*Component, error) {
	found, err := w.FindAll(name)
	if err != nil {
		return nil, err
	}
	if len(found) > 1 {
		return nil, problem.Usage("%s has a spec for each distribution", name).Hint("name one: %s", strings.Join(Names(found), ", "))
	}
	return found[0], nil
}
