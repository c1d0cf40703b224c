package sources

import "github.com/caasrel/caasrel/internal/redact"

// legacyPin returns the name under which release 841032d pinned a URL with a hidden
// part, and its digest, or "". That name lacks the sum that tells such URLs apart.
func (l *Lock) legacyPin(address string) (name, digest string) {
	name = redact.WithoutSecrets(address)
	return name, l.Digest(name)
}
