package oci

import (
	"archive/tar"
	"bytes"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
)

// FuzzArchive varies the documents inside an archive, and where it is cut.
func FuzzArchive(f *testing.F) {
	const layer = "layer"
	config, image := store.Digest([]byte("config")), store.Digest([]byte("image"))
	named := strings.NewReplacer("CONFIG", config, "IMAGE", image, "LAYER", store.Digest([]byte(layer))).Replace
	blob := func(digest string) string { return "blobs/sha256/" + store.Hex(digest) }
	settings := named(`{"architecture":"amd64","os":"linux","rootfs":{"type":"layers","diff_ids":["LAYER"]}}`)
	f.Add(true, `[{"Config":"`+blob(config)+`","Layers":["`+blob(named("LAYER"))+`"]}]`, "", settings, uint16(0))
	f.Add(false, named(`{"schemaVersion":2,"mediaType":"application/vnd.oci.image.index.v1+json","manifests":[{"digest":"IMAGE"}]}`),
		named(`{"schemaVersion":2,"config":{"digest":"CONFIG"},"layers":[{"digest":"LAYER"}]}`), settings, uint16(0))
	f.Add(true, "[null]", "", "{}", uint16(1500))
	cache := store.Open(f.Context(), f.TempDir(), f.TempDir(), false)
	f.Fuzz(func(t *testing.T, docker bool, top, manifest, settings string, cut uint16) {
		first := map[bool]string{true: "manifest.json", false: "index.json"}[docker]
		var data bytes.Buffer
		archive := tar.NewWriter(&data)
		for _, entry := range [][2]string{{first, top}, {blob(image), manifest}, {blob(config), settings}, {blob(named("LAYER")), layer}} {
			_ = archive.WriteHeader(&tar.Header{Name: entry[0], Size: int64(len(entry[1]))}) // A buffer cannot fail.
			_, _ = archive.Write([]byte(entry[1]))
		}
		file, err := cache.PutBytes(data.Bytes()[:max(0, data.Len()-int(cut))])
		if err != nil {
			t.Fatal(err)
		}
		made, err := FromArchive(t.Context(), cache, file, "amd64", compress.Codec{Format: compress.Gzip, Level: 1})
		if err != nil && problem.HintOf(err) == "" {
			t.Errorf("no hint for %v", err)
		} else if err == nil && len(made.Layers) != len(made.ConfigFile().RootFS.DiffIDs) {
			t.Errorf("an image of %d layers has the configuration %s", len(made.Layers), settings)
		}
	})
}
