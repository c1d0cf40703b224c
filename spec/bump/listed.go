package bump

import (
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// IsRelative reports whether --upstream names a kind of version, and not the version itself.
func IsRelative(wanted string) bool {
	_, isLevel := levels[strings.ToLower(wanted)]
	return isLevel || wanted == "latest"
}

// Newest returns the last of the newer versions that is of the wanted kind, or "".
func Newest(current, wanted string, newer []string) string {
	from, err := semver.NewVersion(current)
	if err != nil {
		return ""
	}
	for _, text := range slices.Backward(newer) {
		to, err := semver.NewVersion(text)
		if err == nil && isStep(from, to, strings.ToLower(wanted)) {
			return text
		}
	}
	return ""
}

// isStep counts a prerelease of 1.3.0 as still before the minor version 1.3.
func isStep(from, to *semver.Version, kind string) bool {
	beforeMinor := from.Prerelease() != "" && from.Patch() == 0
	beforeMajor := beforeMinor && from.Minor() == 0
	switch kind {
	case "patch":
		return to.Major() == from.Major() && to.Minor() == from.Minor()
	case "minor":
		return to.Major() == from.Major() && (to.Minor() > from.Minor() || beforeMinor)
	case "major":
		return to.Major() > from.Major() || beforeMajor
	}
	return true
}
