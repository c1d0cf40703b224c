package releases

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images"
)

// Versions are the versions that a registry has index tags for.
type Versions struct{ tags []string }

// ListVersions reads a registry's index tags, and none of the records behind them.
func ListVersions(ctx context.Context, registry *images.Store) (Versions, error) {
	tags, err := indexTags(ctx, registry)
	return Versions{tags}, err
}

var (
	distForm       = regexp.MustCompile(`^[a-z]+\d\w*$`)
	prereleaseForm = regexp.MustCompile(`^(rc|alpha|beta|pre|git|svn)\d`)
)

// Has reports whether a version is taken for any distribution and architecture.
// evr is [EPOCH:]VERSION-RELEASE, with no distribution's suffix.
func (v Versions) Has(pkg, evr string) bool {
	for _, tag := range v.tags {
		parts := strings.Split(tag, ".")
		last := len(parts) - 1
		want := versionTag(pkg, evr, parts[last])
		if tag == want {
			return true
		}
		for i, part := range parts[:last] {
			if distForm.MatchString(part) && !prereleaseForm.MatchString(part) && strings.Join(slices.Concat(parts[:i], parts[i+1:]), ".") == want {
				return true
			}
		}
	}
	return false
}
