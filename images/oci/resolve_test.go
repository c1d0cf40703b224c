package oci

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/caasrel/caasrel/internal/store"
)

func mergedUsr(t *testing.T) *Artifact {
	t.Helper()
	var layer bytes.Buffer
	err := writeTar(t.Context(), &layer, []File{
		{Path: "/bin", Link: "usr/bin"}, {Path: "/loop", Link: "/loop"}, {Path: "/tmp", Dir: true, Mode: 0o1777},
		{Path: "/usr", Dir: true, Mode: 0o755}, {Path: "/usr/bin", Dir: true, Mode: 0o555, UID: 2, GID: 3},
	})
	if err != nil {
		t.Fatal(err)
	}
	base, err := NewImage([]byte(`{"os": "linux", "architecture": "amd64"}`), []Blob{InMemory(types.OCIUncompressedLayer, layer.Bytes())}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return base
}

func testCache(t *testing.T) (*store.Store, store.File) {
	t.Helper()
	cache := store.Open(t.Context(), t.TempDir(), t.TempDir(), false)
	content, err := cache.PutBytes([]byte("content"))
	if err != nil {
		t.Fatal(err)
	}
	return cache, content
}

func TestALayerGoesThroughTheBasesLinksAndKeepsItsFolders(t *testing.T) {
	cache, content := testCache(t)
	recipe, err := Recipe{Base: mergedUsr(t), Arch: "amd64", Codec: Gzip, Files: []File{
		{Path: "/bin/tool", Mode: 0o755, Content: content}, {Path: "/tmp", Dir: true, Mode: 0o755, Yields: true},
		{Path: "/tmp/a/b", Dir: true, Mode: 0o700, UID: 9}, {Path: "/usr/bin/tool", Link: "other", Yields: true},
	}}.Resolve(t.Context(), cache)
	if err != nil {
		t.Fatal(err)
	}
	image, err := Assemble(t.Context(), cache, recipe)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	err = image.Layers[1].Walk(t.Context(), func(h *tar.Header, _ io.Reader) error {
		got = append(got, fmt.Sprintf("%s %o %d:%d", h.Name, h.Mode, h.Uid, h.Gid))
		return nil
	})
	want := []string{"tmp/ 1777 0:0", "tmp/a/ 755 0:0", "tmp/a/b/ 700 9:0", "usr/ 755 0:0", "usr/bin/ 555 2:3", "usr/bin/tool 755 0:0"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("the layer has %q, %v", got, err)
	}
	var program strings.Builder
	if err := image.ExtractProgram(t.Context(), &program, "/bin/tool"); err != nil || program.String() != "content" {
		t.Errorf("/bin/tool holds %q, %v", program.String(), err)
	}
}

func TestWhatWouldBreakAnImageIsRefused(t *testing.T) {
	cache, content := testCache(t)
	for want, files := range map[string][]File{
		"/usr/bin is a folder":    {{Path: "/usr/bin", Content: content}},
		"/bin is a folder":        {{Path: "/bin", Content: content}},
		"/tmp is a folder":        {{Path: "/tmp", Link: "/usr"}},
		"leads back to itself":    {{Path: "/loop/a", Content: content}},
		"as a deletion":           {{Path: "/usr/.wh.bin", Content: content}},
		"also puts in the image":  {{Path: "/bin/a", Content: content}, {Path: "/usr/bin/a", Content: content}},
		"/usr/bin/a is a file, a": {{Path: "/bin/a", Content: content}, {Path: "/usr/bin/a/b", Content: content}},
	} {
		_, err := Recipe{Base: mergedUsr(t), Files: files}.Resolve(t.Context(), cache)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnImageStaysUnderAHundredLayers(t *testing.T) {
	cache, content := testCache(t)
	files := []File{{Path: "/small", Content: content}}
	for i := range 130 {
		files = append(files, File{Path: fmt.Sprint("/large/", i), Content: store.File{Blob: store.Blob{Digest: "d", Size: ownLayerSize + int64(i)}}})
	}
	recipe, err := Recipe{Base: mergedUsr(t), Files: files}.Resolve(t.Context(), cache)
	if err != nil {
		t.Fatal(err)
	}
	if layers := 1 + len(recipe.groups()); layers != 99 {
		t.Errorf("%d layers", layers)
	}
	if placed := recipe.Placed(func(File) bool { return false }); len(placed) != 130 {
		t.Errorf("%d of 130 large files are placed", len(placed))
	}
}

func TestThePlainPlatformComesBeforeAVariant(t *testing.T) {
	var variants []*Artifact
	for _, variant := range []string{"v3", "", "v2"} {
		image, _ := NewImage([]byte(`{"os": "linux", "architecture": "amd64", "variant": "`+variant+`"}`), nil, nil)
		variants = append(variants, image)
	}
	for want, images := range map[string][]*Artifact{"": variants, "v2": {variants[0], variants[2]}} {
		index, _ := Combine(images)
		if got := index.For("amd64").Platform().Variant; got != want {
			t.Errorf("took the variant %q, want %q", got, want)
		}
	}
}
