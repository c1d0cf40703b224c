// Package oci has the parts of a container image: manifests, configurations,
// layers and archives. It uses no network.
package oci

import (
	"context"
	"encoding/json"
	"io"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
)

// MaxDocument bounds what is read into memory: a manifest, a configuration, a signature or an attestation.
const MaxDocument = 64 << 20

// Artifact is an image or an index of images. Its manifests and configurations
// are in memory; its layers are read on demand.
type Artifact struct {
	MediaType types.MediaType
	Manifest  []byte
	// Children are an index's images.
	Children []*Artifact
	Config   Blob
	Layers   []Blob
	// RawConfig is the content of Config.
	RawConfig []byte
}

// Blob is a layer or a configuration, with a way to get it.
type Blob struct {
	v1.Descriptor
	Open func(context.Context) (io.ReadCloser, error)
	// MountSource is a repository that has the blob, from which a registry may mount it.
	MountSource string
	// damaged is called if the bytes turn out not to match the digest.
	damaged func()
}

// Hash converts a SHA-256 digest to go-containerregistry's type.
func Hash(digest string) v1.Hash { return v1.Hash{Algorithm: "sha256", Hex: store.Hex(digest)} }

// Digest returns the digest of the manifest.
func (a *Artifact) Digest() string { return store.Digest(a.Manifest) }

// Images returns an index's images, or else the image itself.
func (a *Artifact) Images() []*Artifact {
	if a.MediaType.IsIndex() {
		return a.Children
	}
	return []*Artifact{a}
}

// Digests returns the digest of every manifest, the artifact's own first.
func (a *Artifact) Digests() []string {
	digests := []string{a.Digest()}
	for _, child := range a.Children {
		digests = append(digests, child.Digest())
	}
	return digests
}

// Size returns the compressed size of all layers.
func (a *Artifact) Size() (size int64) {
	for _, image := range a.Images() {
		for _, layer := range image.Layers {
			size += layer.Size
		}
	}
	return size
}

// ConfigFile returns a copy of an image's configuration.
func (a *Artifact) ConfigFile() *v1.ConfigFile {
	var config v1.ConfigFile
	_ = json.Unmarshal(a.RawConfig, &config) // An index has none, and gets an empty one.
	return &config
}

// Platform returns what an image runs on.
func (a *Artifact) Platform() v1.Platform {
	config := a.ConfigFile()
	return v1.Platform{OS: config.OS, Architecture: config.Architecture, Variant: config.Variant}
}

// For returns the image for a Linux architecture, or nil. Of several variants it
// takes the plain one, or else the lowest, since that runs on the most processors.
func (a *Artifact) For(arch string) *Artifact {
	var best *Artifact
	for _, image := range a.Images() {
		p := image.Platform()
		if p.OS == "linux" && p.Architecture == arch && (best == nil || a.variantOf(image) < a.variantOf(best)) {
			best = image
		}
	}
	return best
}

// variantOf returns the variant that an index or the image's own configuration states.
func (a *Artifact) variantOf(image *Artifact) string {
	index, _ := ParseManifest(a.Manifest) // It was parsed before.
	for _, d := range index.Manifests {
		if d.Digest.String() == image.Digest() && d.Platform != nil && d.Platform.Variant != "" {
			return d.Platform.Variant
		}
	}
	return image.Platform().Variant
}

// SameContent reports whether two artifacts differ at most in compression and version. It compares
// the configurations, which hold the digests of the uncompressed layers.
func (a *Artifact) SameContent(b *Artifact) bool {
	content := func(a *Artifact) []string {
		var configs []string
		for _, image := range a.Images() {
			canonical, _ := json.Marshal(image.configWithoutEmptyLayer())
			configs = append(configs, string(canonical))
		}
		return slices.Sorted(slices.Values(configs))
	}
	return slices.Equal(content(a), content(b))
}

// Descriptor names the artifact's manifest.
func (a *Artifact) Descriptor() v1.Descriptor {
	return v1.Descriptor{MediaType: a.MediaType, Digest: Hash(a.Digest()), Size: int64(len(a.Manifest))}
}

// NewImage makes an image of a configuration and layers.
func NewImage(config []byte, layers []Blob, annotations map[string]string) (*Artifact, error) {
	return newManifest(types.OCIConfigJSON, config, layers, annotations)
}

func newManifest(configType types.MediaType, config []byte, layers []Blob, annotations map[string]string) (*Artifact, error) {
	a := &Artifact{MediaType: types.OCIManifestSchema1, RawConfig: config, Config: InMemory(configType, config), Layers: layers}
	manifest := v1.Manifest{SchemaVersion: 2, MediaType: a.MediaType, Config: a.Config.Descriptor, Layers: []v1.Descriptor{}, Annotations: annotations}
	for _, layer := range layers {
		if layer.MediaType == types.DockerLayer {
			layer.MediaType = types.OCILayer
		}
		manifest.Layers = append(manifest.Layers, layer.Descriptor)
	}
	var err error
	a.Manifest, err = json.Marshal(manifest)
	return a, err
}

// Combine returns the one image, or an index of several.
func Combine(images []*Artifact) (*Artifact, error) { return combine(images, nil) }

func combine(images []*Artifact, annotations map[string]string) (*Artifact, error) {
	if len(images) == 1 {
		return images[0], nil
	}
	a := &Artifact{MediaType: types.OCIImageIndex, Children: images}
	index := v1.IndexManifest{SchemaVersion: 2, MediaType: a.MediaType, Annotations: annotations}
	for _, image := range images {
		d := image.Descriptor()
		d.Platform = new(image.Platform())
		index.Manifests = append(index.Manifests, d)
	}
	var err error
	a.Manifest, err = json.Marshal(index)
	return a, err
}

// Manifest has the fields of an image's manifest and an index's together.
type Manifest struct {
	MediaType   types.MediaType   `json:"mediaType"`
	Manifests   []v1.Descriptor   `json:"manifests"`
	Config      v1.Descriptor     `json:"config"`
	Layers      []v1.Descriptor   `json:"layers"`
	Annotations map[string]string `json:"annotations"`
}

// ParseManifest reads an image's manifest, or an index.
func ParseManifest(raw []byte) (Manifest, error) {
	var m Manifest
	if err := json.Unmarshal(raw, &m); err != nil || m.Manifests == nil && m.Config.Digest.Hex == "" {
		return m, problem.New("the manifest %s is neither an image nor an index", store.Digest(raw)).Hint("use an OCI or Docker schema 2 image")
	}
	if m.MediaType == "" {
		m.MediaType = types.OCIManifestSchema1
		if m.Manifests != nil {
			m.MediaType = types.OCIImageIndex
		}
	}
	return m, nil
}

// NonImageConfig is the configuration type of what is no image, so that no scanner or runtime takes it
// for one. Quay and GitLab take only the types that they list, so it is ORAS's generic one.
const NonImageConfig types.MediaType = "application/vnd.unknown.config.v1+json"

// NewNonImage makes a manifest that is no image, of layers that keep their types. All share one configuration.
func NewNonImage(layers []Blob, annotations map[string]string) (*Artifact, error) {
	return newManifest(NonImageConfig, []byte("{}"), layers, annotations)
}

// NewArtifact makes a manifest that holds any blobs, and is no image. They get the layer type that ORAS
// gives any file, since some registries take no other. Some refuse a blob of no bytes, so those are left out.
func NewArtifact(blobs []Blob, annotations map[string]string) (*Artifact, error) {
	blobs = slices.DeleteFunc(slices.Clone(blobs), func(blob Blob) bool { return blob.Size == 0 })
	if len(blobs) == 0 {
		blobs = []Blob{InMemory("", emptyTar)}
	}
	var layers []Blob
	seen := map[v1.Hash]bool{}
	for _, blob := range blobs {
		if !seen[blob.Digest] {
			blob.Descriptor = v1.Descriptor{MediaType: types.OCIUncompressedLayer, Digest: blob.Digest, Size: blob.Size}
			layers = append(layers, blob)
		}
		seen[blob.Digest] = true
	}
	return NewNonImage(layers, annotations)
}

// WithLayersOf returns the image with the digests, sizes and compression that another's layers have, and with its version.
func (a *Artifact) WithLayersOf(other *Artifact) (*Artifact, error) {
	if len(other.Layers) == 0 {
		return a.withoutEmptyLayer()
	}
	layers := slices.Clone(a.Layers)
	for i, layer := range other.Layers[:min(len(layers), len(other.Layers))] {
		if layer.MediaType.IsDistributable() {
			layers[i].MediaType = layer.MediaType
		}
		layers[i].Digest = layer.Digest
		layers[i].Size = layer.Size
	}
	return NewImage(a.RawConfig, layers, versionAnnotations(other.Version()))
}
