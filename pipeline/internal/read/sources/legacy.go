package sources

import "github.com/caasrel/caasrel/internal/redact"

// legacyName returns the name under which release 841032d pinned a URL with a hidden
// part, or "" if it did not. That name lacks the sum that tells such URLs apart.
func (l *Lock) legacyName(address string) string {
	if name := redact.WithoutSecrets(address); l.Digest(name) != "" {
		return name
	}
	return ""
}

// isOnlyUserOf reports whether such a pin can belong to only one of the workspace's URLs.
func (f *Fetcher) isOnlyUserOf(legacy string) bool {
	users := 0
	for _, address := range f.inUse() {
		if redact.WithoutSecrets(address) == legacy {
			users++
		}
	}
	return users <= 1
}
