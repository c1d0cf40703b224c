package rpmver

import "strings"

// DistMark stands for the dist suffix in a version that serves all distributions.
const DistMark = "%{?dist}"

// WithDist parses a version, with a dist suffix such as .el9, or none, in the place of its DistMark.
func WithDist(version, suffix string) EVR {
	return Parse(strings.Replace(version, DistMark, suffix, 1))
}
