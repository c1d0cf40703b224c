package buildroot

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/store"
)

// layer makes one of entries such as "dir/", "file" and "link -> target".
func layer(t testing.TB, entries ...string) oci.Blob {
	t.Helper()
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	for _, entry := range entries {
		header := &tar.Header{Name: entry, Mode: 0o4555}
		if name, target, isLink := strings.Cut(entry, " -> "); isLink {
			header = &tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeSymlink}
		}
		if err := archive.WriteHeader(header); err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return oci.InMemory("", data.Bytes())
}

func unpacked(t *testing.T, layers ...oci.Blob) (listing string, err error) {
	t.Helper()
	dir := t.TempDir()
	if err := unpackLayers(t.Context(), store.Open(t.Context(), t.TempDir(), t.TempDir(), false), dir, layers, everything); err != nil {
		return "", err
	}
	var files []string
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		if info, _ := d.Info(); info.Mode()&fs.ModeSetuid != 0 {
			t.Errorf("%s is set-user-ID", name)
		}
		files = append(files, name)
		return nil
	})
	return strings.Join(files, " "), err
}

func TestLaterLayersReplaceAndDelete(t *testing.T) {
	got, err := unpacked(t,
		layer(t, "usr/", "usr/bin/", "bin -> usr/bin", "etc/gone", "etc/kept", "opt/old", "opt/deep/old", "was-folder/file", "was-file"),
		layer(t, "bin/tool", "etc/.wh.gone", "opt/deep/new", "opt/.wh..wh..opq", "was-folder", "was-file/", "was-file/inside"))
	if want := "bin etc/kept opt/deep/new usr/bin/tool was-file/inside was-folder"; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestNoEntryLeavesTheRoot(t *testing.T) {
	outside := t.TempDir()
	if _, err := unpacked(t, layer(t, "out -> "+outside, "out/file")); err == nil {
		t.Error("a file behind a link out of the root was accepted")
	}
	if got, err := unpacked(t, layer(t, "../../up")); got != "up" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if left, _ := filepath.Glob(outside + "/*"); len(left) > 0 {
		t.Errorf("it wrote %v", left)
	}
}
