package store

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func TestHashCopyNamesWhatTheFileHolds(t *testing.T) {
	content := bytes.Repeat([]byte("0123456789"), 30_000)
	lastDiffers := append(bytes.Clone(content[:len(content)-1]), 'x')
	dir := t.TempDir()
	write := func(name string, data []byte) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	original, err := HashOnce(t.Context(), write("original", content))
	if err != nil {
		t.Fatal(err)
	}
	expect := func(name string, data []byte) {
		got, err := HashCopy(t.Context(), write(name, data), original)
		if err != nil || got.Digest != Digest(data) {
			t.Errorf("%s: got %s, %v", name, got.Digest, err)
		}
	}
	expect("equal", content)
	expect("other last byte", lastDiffers)
	expect("shorter", content[1:])

	if err := os.Rename(write("replacement", lastDiffers), original.Path); err != nil {
		t.Fatal(err)
	}
	expect("copy of a changed original", lastDiffers)
}
