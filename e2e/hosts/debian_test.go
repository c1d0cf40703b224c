//go:build hosts

package hosts

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
)

// debianFiles returns the files of the root that match the patterns, with the libraries that they need.
func debianFiles(t *testing.T, patterns string) map[string][]byte {
	t.Helper()
	script := fmt.Sprintf(`{ ls %[1]s; ldd %[1]s | grep -o '/[^ ]* (' | tr -d ' ('; } | sort -u | tar -ch --hard-dereference -T -`, patterns)
	archive := tar.NewReader(strings.NewReader(run(t, "chroot", debianRoot, "sh", "-c", script)))
	files := map[string][]byte{}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		must(t, err)
		files[header.Name], err = io.ReadAll(archive)
		must(t, err)
	}
}
