package read

import (
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/spec/workspace"
)

var distForm = regexp.MustCompile(`^([a-z][a-z_]*?)(\d*)(_\d+)?$`)

// Dists returns the distributions that were asked for, or else the workspace's.
func Dists(w *workspace.Workspace, asked []string) ([]string, error) {
	if len(asked) == 0 {
		return parseDists(w.Config.Dists, w.Config.Pos)
	}
	return parseDists(asked, problem.Pos{})
}

// parseDists returns the distributions in lower case and without a leading dot, each once.
func parseDists(names []string, at problem.Pos) (dists []string, err error) {
	for _, name := range names {
		dist := workspace.NormalDist(name)
		if !distForm.MatchString(dist) || dist == "repodata" {
			err := at.Errorf("%q is no distribution", name).Hint("write it as %%{dist} has it, such as el9 or fc43")
			err.Usage = at.File == ""
			return nil, err
		}
		if !slices.Contains(dists, dist) {
			dists = append(dists, dist)
		}
	}
	return dists, nil
}

// Select returns the named components, or all for no names, less those that are only for other distributions.
func (r *Release) Select(names []string) ([]*workspace.Component, error) {
	w := r.Workspace()
	chosen, err := w.Select(names)
	if err != nil {
		return nil, err
	}
	var selected []*workspace.Component
	for _, c := range chosen {
		if _, err := parseDists(c.Manifest.Dists, c.Manifest.Pos); err != nil {
			return nil, err
		}
		if r.Includes(c) {
			selected = append(selected, c)
		}
	}
	for _, name := range names {
		if found, _ := w.FindAll(name); !slices.ContainsFunc(found, r.Includes) {
			return nil, otherDists(found[0])
		}
	}
	if len(selected) == 0 {
		return nil, otherDists(chosen[0])
	}
	return selected, nil
}

// Includes is false for a component that is only for other distributions than the release's.
// A release that names none leaves nothing out.
func (r *Release) Includes(c *workspace.Component) bool {
	return slices.ContainsFunc(r.Workspaces, func(w *workspace.Workspace) bool { return r.dists[w] == "" || c.IsFor(r.dists[w]) })
}

func otherDists(c *workspace.Component) error {
	dists := strings.Join(c.Manifest.Dists, ",")
	return c.Manifest.Pos.Errorf("%s is only for %s", c.Name, dists).
		Hint("pass --dist %s, or list the distributions under `dists` in %s", dists, workspace.ConfigName)
}

// distMacros returns the definitions that a distribution's own build system has.
func distMacros(dist string) []string {
	m := distForm.FindStringSubmatch(dist)
	if m == nil {
		return nil
	}
	family, number := m[1], m[2]
	defines := []string{"dist ." + dist}
	families := map[string]string{"el": "rhel", "fc": "fedora", "amzn": "amzn"}
	if macro, known := families[family]; known && number != "" {
		defines = append(defines, macro+" "+number, family+number+" 1")
	}
	return defines
}
