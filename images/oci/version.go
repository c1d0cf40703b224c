package oci

import (
	"slices"
)

// versionAnnotation has an image's tag. So two versions never share a digest, or the
// signatures and attestations that go by it. They still share layers and configuration.
const versionAnnotation = "org.opencontainers.image.version"

func versionAnnotations(version string) map[string]string {
	if version == "" {
		return nil
	}
	return map[string]string{versionAnnotation: version}
}

// Version returns the version that the manifest states, or "".
func (a *Artifact) Version() string {
	m, _ := ParseManifest(a.Manifest) // It was parsed or written before.
	return m.Annotations[versionAnnotation]
}

// withVersion returns the image with a manifest that has no annotation but the version, which may be "".
func (a *Artifact) withVersion(version string) (*Artifact, error) {
	return NewImage(a.RawConfig, a.Layers, versionAnnotations(version))
}

// CombineAs is Combine for the images of a version. The index states the version if they all do.
func CombineAs(version string, images []*Artifact) (*Artifact, error) {
	if slices.ContainsFunc(images, func(image *Artifact) bool { return image.Version() != version }) {
		return Combine(images)
	}
	return combine(images, versionAnnotations(version))
}

// Earlier is what is left of an image that was published under a tag. It is zero for a new tag.
type Earlier struct {
	// Artifact is nil unless all of its manifests and configurations can still be read.
	Artifact *Artifact
	// Digests are those of its manifests, as far as they are known.
	Digests []string
	// Of841032d is set if nothing states its digest, but that release has published its inputs.
	Of841032d bool
}

// Finish turns assembled images into the image or index of a version. Each manifest states
// the version, unless it was published without.
func (e Earlier) Finish(version string, assembled []*Artifact) (*Artifact, error) {
	if whole, err := e.FindUnversioned(assembled); whole != nil || err != nil {
		return whole, err
	}
	// These may be only some of the earlier platforms, for a merge to complete.
	var images []*Artifact
	for _, image := range assembled {
		finished, err := e.FindUnversioned([]*Artifact{image})
		switch {
		case err != nil || finished != nil:
		case e.Of841032d:
			finished, err = image.as841032d()
		default:
			finished, err = image.withVersion(version)
		}
		if err != nil {
			return nil, err
		}
		images = append(images, finished)
	}
	// An earlier release may have merged them.
	if whole, err := e.FindUnversioned(images); whole != nil || err != nil {
		return whole, err
	}
	return CombineAs(version, images)
}

// UseLayersOf has the artifact read from another each layer that both have. It returns its other layers.
func (a *Artifact) UseLayersOf(other *Artifact) (rest []Blob) {
	var theirs []Blob
	for _, image := range other.Images() {
		theirs = append(theirs, image.Layers...)
	}
	for _, image := range a.Images() {
		for i, layer := range image.Layers {
			at := slices.IndexFunc(theirs, func(b Blob) bool { return b.Digest == layer.Digest })
			if at < 0 {
				rest = append(rest, layer)
				continue
			}
			image.Layers[i] = theirs[at]
			image.Layers[i].Descriptor = layer.Descriptor
		}
	}
	return rest
}
