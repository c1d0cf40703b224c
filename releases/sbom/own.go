package sbom

import (
	"bytes"

	"github.com/caasrel/caasrel/internal/safefile"
)

// IsOwn reports whether the file at path is an SBOM that caasrel made.
func IsOwn(path string) bool {
	return bytes.Contains(safefile.Head(path), []byte(`"Tool: caasrel"`))
}
