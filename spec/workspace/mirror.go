package workspace

import (
	"net/url"
	"path/filepath"
	"strings"

	"github.com/caasrel/caasrel/internal/redact"
)

// MirrorOf returns the mirror with the longest prefix that matches whole path segments of a source, and the rest of the source.
func (c Config) MirrorOf(source string) (mirror, rest string, found bool) {
	best := ""
	for prefix := range c.Mirrors {
		// The origin's password is not for the mirror.
		tail, ok := strings.CutPrefix(redact.WithoutUser(source), redact.WithoutUser(strings.TrimSuffix(prefix, "/")))
		if ok && len(prefix) > len(best) && (tail == "" || strings.ContainsAny(tail[:1], "/:@")) {
			best = prefix
			rest = tail
		}
	}
	return strings.TrimSuffix(c.Mirrors[best], "/"), rest, best != ""
}

// Mirrored returns the URL, or the absolute path, from which a URL is to be read.
func (c Config) Mirrored(address string) string {
	mirror, rest, found := c.MirrorOf(address)
	if !found {
		mirror = address
	}
	dir, isFile := strings.CutPrefix(mirror, "file://")
	if !isFile && IsURL(mirror) {
		return mirror + rest
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(filepath.Dir(c.Pos.File), dir)
	}
	return InMirror(dir, rest)
}

// InMirror returns the file in a mirror folder for the rest of a URL.
func InMirror(dir, rest string) string {
	rest, _, _ = strings.Cut(rest, "?")
	if unescaped, err := url.PathUnescape(rest); err == nil {
		rest = unescaped
	}
	return filepath.Join(dir, filepath.Clean("/"+rest))
}
