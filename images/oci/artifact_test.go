package oci_test

import (
	"testing"

	"github.com/caasrel/caasrel/images/oci"
)

func TestAnArtifactHasALayerAndNoEmptyBlob(t *testing.T) {
	for _, blobs := range [][]oci.Blob{nil, {oci.InMemory("", nil)}, {oci.InMemory("", nil), oci.InMemory("", []byte("a"))}} {
		a, err := oci.NewArtifact(blobs, nil)
		if err != nil {
			t.Fatal(err)
		}
		if len(a.Layers) != 1 || a.Layers[0].Size == 0 {
			t.Errorf("%d blobs give %s", len(blobs), a.Manifest)
		}
		if m, err := oci.ParseManifest(a.Manifest); err != nil || m.Config.MediaType.IsConfig() {
			t.Errorf("%s passes for an image: %v", a.Manifest, err)
		}
	}
}
