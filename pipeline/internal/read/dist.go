package read

import (
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
)

var distForm = regexp.MustCompile(`^([a-z][a-z_]*?)(\d*)(_\d+)?$`)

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
