package rpmver

import (
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/caasrel/caasrel/internal/problem"
)

// ToSemver writes a prerelease, 1.35.0~rc.1, as semver does.
func ToSemver(version string) string { return strings.Replace(version, "~", "-", 1) }

// ParseConstraint parses a semver constraint from component.yaml.
func ParseConstraint(text string, at problem.Pos) (*semver.Constraints, error) {
	constraint, err := semver.NewConstraint(text)
	if err != nil {
		return nil, at.Errorf("%q is no version constraint", text).Hint("write it as \">=3.4.0\" or \"~1.34\"")
	}
	return constraint, nil
}
