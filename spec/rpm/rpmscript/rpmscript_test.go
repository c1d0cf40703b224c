package rpmscript

import "testing"

func TestOnlyTheLastSuffixChoosesTheDecompressor(t *testing.T) {
	for file, want := range map[string]string{
		"app-1.2.tar.gz": "gzip -dc", "app.tbz2": "bzip2 -dc", "fix.patch.xz": "xz -dc", "app.tar.zst": "zstd -dc",
		"app.tar": "cat", "use.gz.patch": "cat", "app.gz/README": "cat",
	} {
		if got := Decompressor(file); got != want {
			t.Errorf("%s: got %q, want %q", file, got, want)
		}
	}
}
