package buildroot

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/store"
)

// FuzzLayers unpacks two layers, which must write nothing beside their root.
func FuzzLayers(f *testing.F) {
	bytesOf := func(entries ...string) []byte {
		data, err := layer(f, entries...).Bytes(f.Context())
		if err != nil {
			f.Fatal(err)
		}
		return data
	}
	f.Add(bytesOf("usr/", "bin -> usr", "etc/gone"), bytesOf("bin/tool", "etc/.wh.gone", "usr/.wh..wh..opq"))
	f.Add(bytesOf("out -> .."), bytesOf("out/file", "../up"))
	f.Fuzz(func(t *testing.T, lower, upper []byte) {
		parent := t.TempDir()
		root := filepath.Join(parent, "root")
		if err := os.Mkdir(root, 0o755); err != nil {
			t.Fatal(err)
		}
		cache := store.Open(t.Context(), t.TempDir(), t.TempDir(), false)
		_ = unpackLayers(t.Context(), cache, root, []oci.Blob{oci.InMemory("", lower), oci.InMemory("", upper)}, everything)
		if beside, err := os.ReadDir(parent); err != nil || len(beside) != 1 {
			t.Errorf("the root's folder has %v, %v", beside, err)
		}
	})
}
