package read

import (
	"cmp"
	"strings"

	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Placeholder stands for the digest of an image that has not been built. Its
// zeros show what it is.
func Placeholder(image string) string {
	return "sha256:" + strings.Repeat("0", 48) + store.Hex(store.Digest([]byte(image)))[:16]
}

// WithPlaceholders returns a digest for each image that a template uses.
func WithPlaceholders(t *workspace.Template, known map[string]string) map[string]string {
	digests := map[string]string{}
	for _, name := range t.Images {
		digests[name] = cmp.Or(known[name], Placeholder(name))
	}
	return digests
}
