package oci

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/internal/store"
)

func TestAnArchivesLayersMatchItsConfiguration(t *testing.T) {
	var layer bytes.Buffer
	zipper := gzip.NewWriter(&layer)
	_, _ = zipper.Write([]byte("layer")) // A buffer cannot fail.
	_ = zipper.Close()
	right, wrong := store.Digest([]byte("layer")), store.Digest([]byte("other"))
	cache := store.Open(t.Context(), t.TempDir(), t.TempDir(), false)
	for diffIDs, refusal := range map[string]string{right: "", wrong: "does not match", right + `","` + wrong: "it has 1 layers"} {
		var data bytes.Buffer
		archive := tar.NewWriter(&data)
		for name, content := range map[string]string{
			"manifest.json": `[{"Config":"config","Layers":["layer"]}]`, "layer": layer.String(),
			"config": `{"architecture":"amd64","rootfs":{"diff_ids":["` + diffIDs + `"]}}`,
		} {
			_ = archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))})
			_, _ = archive.Write([]byte(content))
		}
		_ = archive.Close()
		file, err := cache.PutBytes(data.Bytes())
		if err != nil {
			t.Fatal(err)
		}
		_, err = FromArchive(t.Context(), cache, file, "amd64", Gzip)
		if (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Errorf("got %v, want %q", err, refusal)
		}
	}
}
