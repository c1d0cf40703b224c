package check

import (
	"archive/zip"
	"bytes"
	"testing"
)

// FuzzArchiveSearch holds the search to its promise that a damaged archive is no failure.
func FuzzArchiveSearch(f *testing.F) {
	text := []byte("text\n")
	f.Add(tarOf(f, "z", zipOf(f, zip.Deflate, text)))
	f.Add(zipOf(f, zipZstd, compressed(f, ".zst", text)))
	f.Add(compressed(f, ".gz", tarOf(f, "a", text)))
	f.Add(compressed(f, ".xz", text))
	scratch := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		search := &archiveSearch{leakSearch: leakSearch{scratch: scratch}, ctx: t.Context(), allowance: 1 << 20}
		_, err := search.run("f", bytes.NewReader(data), int64(len(data)))
		must(t, err)
	})
}
