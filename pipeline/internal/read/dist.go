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
		dist := strings.ToLower(strings.TrimPrefix(strings.TrimSpace(name), "."))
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
