// Package paths relates paths to folders.
package paths

import (
	"os"
	"path/filepath"
	"strings"
)

// Within reports whether path is dir, or lies below it.
func Within(dir, path string) bool {
	rest, below := strings.CutPrefix(path, strings.TrimSuffix(dir, "/"))
	return path == dir || below && strings.HasPrefix(rest, "/")
}

// Resolve takes a relative path as starting at dir.
func Resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Exists reports whether path leads to a file or a folder.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
