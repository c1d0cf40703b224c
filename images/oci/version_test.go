package oci

import (
	"slices"
	"testing"
)

func twoPlatforms(t *testing.T, annotations map[string]string) (images []*Artifact) {
	t.Helper()
	for _, arch := range []string{"amd64", "arm64"} {
		config := `{"os":"linux","architecture":"` + arch + `","rootfs":{"diff_ids":["` + InMemory("", []byte(arch)).Digest.String() + `"]}}`
		image, err := NewImage([]byte(config), []Blob{InMemory("", []byte(arch))}, annotations)
		must(t, err)
		images = append(images, image)
	}
	return images
}

func TestEveryManifestStatesItsOwnVersion(t *testing.T) {
	base := twoPlatforms(t, versionAnnotations("24.04"))
	first, err := Earlier{}.Finish("1-1", base)
	must(t, err)
	second, err := Earlier{}.Finish("1-2", base)
	must(t, err)
	for _, manifest := range append(second.Children, second) {
		if manifest.Version() != "1-2" || slices.Contains(first.Digests(), manifest.Digest()) {
			t.Errorf("1-2 has the manifest %s", manifest.Manifest)
		}
	}
	again, err := Earlier{Digests: first.Digests()}.Finish("1-1", base)
	must(t, err)
	if !first.SameContent(second) || again.Digest() != first.Digest() {
		t.Errorf("%s was made again as %s", first.Manifest, again.Manifest)
	}
}

func TestAnImageThatWasPublishedWithoutItsVersionStaysSo(t *testing.T) {
	// A base may state the very version that the image has.
	for _, ofBase := range []string{"", "24.04", "1-1"} {
		assembled := twoPlatforms(t, versionAnnotations(ofBase))
		published, err := Combine(assembled)
		must(t, err)
		whole, err := Earlier{Digests: []string{published.Digest()}}.Finish("1-1", assembled)
		must(t, err)
		part, err := Earlier{Digests: published.Digests()}.Finish("1-1", assembled[1:])
		must(t, err)
		if whole.Digest() != published.Digest() || part.Digest() != assembled[1].Digest() {
			t.Errorf("%s was made again as %s, and its part as %s", published.Manifest, whole.Manifest, part.Manifest)
		}
	}
}

func TestAnIndexThatAnEarlierReleaseMergedStaysAsItIs(t *testing.T) {
	published, err := Combine(twoPlatforms(t, versionAnnotations("1-1")))
	must(t, err)
	again, err := Earlier{Digests: published.Digests()}.Finish("1-1", twoPlatforms(t, nil))
	must(t, err)
	if again.Digest() != published.Digest() {
		t.Errorf("%s was made again as %s", published.Manifest, again.Manifest)
	}
}
