package bump

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/spec/rpm/rpmver"
)

// toRPM spells a prerelease so that rpm sorts it before the release.
func toRPM(version string) string {
	return strings.ReplaceAll(strings.Replace(version, "-", "~", 1), "-", ".")
}

// upstreamFor returns the upstream version that a target asks for, or "".
func (p *planner) upstreamFor(t Target) (string, error) {
	c := t.Component
	leader := p.before.Leader(t.Component)
	if t.Upstream == "" {
		if leader != nil {
			return leader.Upstream.Text, nil
		}
		return "", nil
	}
	if leader != nil {
		return "", c.Manifest.Pos.Errorf("%s takes its upstream version from %s", c.Name, leader.Name).
			Hint("run `caasrel bump %s --upstream %s`", leader.Name, t.Upstream)
	}
	if err := c.Upstream.CheckDefined(); err != nil {
		return "", err
	}
	next, err := nextUpstream(c.Upstream.Text, t.Upstream)
	if err != nil {
		return "", problem.Locate(err, c.Upstream.Pos)
	}
	switch order := rpmver.Compare(next, c.Upstream.Text); {
	case order == 0 && !p.Force:
		return "", c.Upstream.Pos.Errorf("%s is at %s already", c.Name, c.Upstream.Text).Hint("run `caasrel bump %s` to raise its release", c.Name)
	case order < 0 && !p.Force:
		return "", c.Upstream.Pos.Errorf("%s would go backwards, from %s to %s", c.Name, c.Upstream.Text, next).
			Hint("use `bump --force` if you mean it; hosts will not take it as an upgrade")
	}
	return next, nil
}

// levels count the parts of a version from the left.
var levels = map[string]int{"major": 1, "minor": 2, "patch": 3}

func nextUpstream(current, wanted string) (string, error) {
	level, relative := levels[strings.ToLower(wanted)]
	if !relative {
		if !regexp.MustCompile(`^v?\d+(\.\w+)*([-~+^]\w+([.-]\w+)*)*$`).MatchString(wanted) {
			return "", problem.Usage("--upstream %q is no version", wanted).Hint("pass major, minor, patch, latest, or a version such as 1.35.0")
		}
		return toRPM(strings.TrimPrefix(wanted, "v")), nil
	}
	core := current
	suffix := ""
	if i := strings.IndexAny(current, "~^+"); i >= 0 {
		core = current[:i]
		suffix = current[i:]
	}
	parts := strings.Split(core, ".")
	version, err := semver.NewVersion(strings.Join(parts[:min(3, len(parts))], "."))
	if err != nil {
		return "", problem.New("%s is no semantic version, so it has no %s part", current, wanted).Hint("pass the new version itself to `caasrel bump --upstream`")
	}
	numbers := []uint64{version.Major(), version.Minor(), version.Patch()}
	// A prerelease of the wanted version only has to drop its suffix.
	reached := strings.HasPrefix(suffix, "~") && (level == 3 || numbers[2] == 0 && (level == 2 || numbers[1] == 0))
	if !reached {
		var next semver.Version
		switch level {
		case 1:
			next = version.IncMajor()
		case 2:
			next = version.IncMinor()
		default:
			next = version.IncPatch()
		}
		numbers = []uint64{next.Major(), next.Minor(), next.Patch()}
	}
	result := make([]string, max(len(parts), level))
	for i := range result {
		result[i] = "0"
		if i < level-1 && i < len(parts) {
			result[i] = parts[i]
		} else if i < len(numbers) {
			result[i] = strconv.FormatUint(numbers[i], 10)
		}
	}
	return strings.Join(result, "."), nil
}

// increment adds one to digits of any length, and keeps leading zeros.
func increment(digits string) string {
	for i := len(digits) - 1; i >= 0; i-- {
		if digits[i] != '9' {
			return digits[:i] + string(digits[i]+1) + strings.Repeat("0", len(digits)-i-1)
		}
	}
	return "1" + strings.Repeat("0", len(digits))
}
