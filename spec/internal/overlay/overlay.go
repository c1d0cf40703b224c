// Package overlay reads files as they would be after edits that are not yet written.
package overlay

import "github.com/caasrel/caasrel/internal/textfile"

// Read returns a file's bytes from edited, or else from disk.
func Read(edited map[string][]byte, path string) ([]byte, error) {
	if data, ok := edited[path]; ok {
		return data, nil
	}
	return textfile.ReadRaw(path)
}
