package oci

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/caasrel/caasrel/internal/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assemble(t *testing.T, cache *store.Store, r Recipe) *Artifact {
	t.Helper()
	r, err := r.Resolve(t.Context(), cache)
	must(t, err)
	image, err := Assemble(t.Context(), cache, r)
	must(t, err)
	return image
}

func TestAnEditLeavesALargeFilesLayerAlone(t *testing.T) {
	cache, small := testCache(t)
	large, err := cache.PutBytes(make([]byte, ownLayerSize))
	must(t, err)
	before := assemble(t, cache, Recipe{Codec: Gzip, Files: []File{{Path: "/a", Content: small}, {Path: "/large", Content: large}}})
	after := assemble(t, cache, Recipe{Codec: Gzip, Files: []File{{Path: "/b", Content: small}, {Path: "/large", Content: large}}})
	if len(after.Layers) != 2 || after.Layers[0].Digest != before.Layers[0].Digest || after.SameContent(before) {
		t.Errorf("the edit turned %s into %s", before.Manifest, after.Manifest)
	}
}

func TestCompressionIsNotContent(t *testing.T) {
	cache, content := testCache(t)
	files := []File{{Path: "/a", Content: content}}
	gzip := assemble(t, cache, Recipe{Codec: Gzip, Files: files})
	zstd := assemble(t, cache, Recipe{Codec: Zstd, Files: files})
	if gzip.Digest() == zstd.Digest() || !gzip.SameContent(zstd) {
		t.Errorf("gzip gives %s, and zstd %s", gzip.Manifest, zstd.Manifest)
	}
}

func TestAnImageWithNoFilesEqualsOneWithNoLayers(t *testing.T) {
	cache, _ := testCache(t)
	image := assemble(t, cache, Recipe{Arch: "amd64", Codec: Gzip})
	config := `{"architecture":"amd64","created":"1970-01-01T00:00:00Z","os":"linux","rootfs":{"type":"layers","diff_ids":[]},"config":{}}`
	published, err := NewImage([]byte(config), nil, nil)
	must(t, err)
	remade, err := image.WithLayersOf(published)
	must(t, err)
	if len(image.Layers) != 1 || !image.SameContent(published) || remade.Digest() != published.Digest() {
		t.Errorf("%s was remade as %s", image.RawConfig, remade.RawConfig)
	}
}

func TestSettingsApplyAsInADockerfile(t *testing.T) {
	config := v1.Config{User: "base", Cmd: []string{"sh"}, Env: []string{"A=1", "AB=1"}}
	Settings{Entrypoint: []string{"app"}, Env: map[string]string{"A": "2"}, Ports: []string{"53"}}.apply(&config)
	_, isTCP := config.ExposedPorts["53/tcp"]
	if config.User != "base" || config.Cmd != nil || !slices.Equal(config.Env, []string{"AB=1", "A=2"}) || !isTCP {
		t.Errorf("the configuration is %+v", config)
	}
}

func TestWhiteoutsHideOnlyLowerLayers(t *testing.T) {
	root := tree{root: plainFolder("/")}
	root.overlay(0, []entry{{Path: "/a/gone"}, {Path: "/a/kept"}, {Path: "/b/gone"}})
	root.overlay(1, []entry{{Path: "/a/.wh.gone"}, {Path: "/b/new"}, {Path: "/b/.wh..wh..opq"}})
	for name, want := range map[string]bool{"/a/gone": false, "/a/kept": true, "/b/gone": false, "/b/new": true, "/a/.wh.gone": false} {
		if got := root.find(name) != nil; got != want {
			t.Errorf("%s is there: %v", name, got)
		}
	}
}

func TestALayerMustMatchBothOfItsDigests(t *testing.T) {
	cache, content := testCache(t)
	image := assemble(t, cache, Recipe{Codec: Gzip, Files: []File{{Path: "/a", Content: content}}})
	must(t, image.CheckLayers(t.Context(), nil))

	image.Layers[0] = InMemory(types.OCIUncompressedLayer, emptyTar)
	if err := image.CheckLayers(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "as its configuration says") {
		t.Errorf("a swapped layer gives %v", err)
	}
	image.Layers[0].Open = InMemory("", bytes.Repeat([]byte{1}, len(emptyTar))).Open
	if err := image.Layers[0].CopyTo(t.Context(), io.Discard); !errors.Is(err, ErrDamaged) {
		t.Errorf("a damaged layer gives %v", err)
	}
}
