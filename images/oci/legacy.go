package oci

// Release 841032d laid images out differently, and neither it nor 716c138 stated their versions. This
// file recognizes and remakes the images that they published, so that their versions need no bump.

import (
	"encoding/json"
	"path"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/caasrel/caasrel/internal/store"
)

// Verbatim stands in for Resolve. It returns the recipe as 841032d understood it: with no
// regard for the base's links and folders, and with entries only for empty folders.
func (r Recipe) Verbatim() Recipe {
	parents := map[string]bool{"/": true}
	for _, f := range r.Files {
		for dir := path.Dir(f.Path); !parents[dir]; dir = path.Dir(dir) {
			parents[dir] = true
		}
	}
	r.Files = slices.DeleteFunc(slices.Clone(r.Files), func(f File) bool { return f.Dir && parents[f.Path] })
	for i, f := range r.Files {
		if f.Dir {
			r.Files[i].Mode = 0o755
		}
	}
	return r
}

// configWithoutEmptyLayer returns the configuration less the empty layer that an image
// with no files gets. 841032d gave such an image no layer at all.
func (a *Artifact) configWithoutEmptyLayer() *v1.ConfigFile {
	config := a.ConfigFile()
	if ids := config.RootFS.DiffIDs; len(ids) == 1 && ids[0].String() == store.Digest(emptyTar) {
		config.RootFS.DiffIDs = []v1.Hash{}
	}
	return config
}

// withoutEmptyLayer returns an image with no files as 841032d wrote it.
func (a *Artifact) withoutEmptyLayer() (*Artifact, error) {
	raw, err := json.Marshal(a.configWithoutEmptyLayer())
	if err != nil {
		return nil, err
	}
	return NewImage(raw, nil, nil)
}

// as841032d returns an assembled image as that release wrote it.
func (a *Artifact) as841032d() (*Artifact, error) {
	if len(a.configWithoutEmptyLayer().RootFS.DiffIDs) == len(a.Layers) {
		return a, nil
	}
	return a.withoutEmptyLayer()
}

// unversionedForms are the manifests that an image may have been published with. One
// that is only a base had the base's own.
var unversionedForms = []func(*Artifact) (*Artifact, error){
	func(a *Artifact) (*Artifact, error) { return a, nil },
	func(a *Artifact) (*Artifact, error) { return a.withVersion("") },
	(*Artifact).as841032d,
}

// FindUnversioned returns images as they were published without their version, or nil if that gives none of the digests.
func (e Earlier) FindUnversioned(images []*Artifact) (_ *Artifact, err error) {
	for _, form := range unversionedForms {
		formed := make([]*Artifact, len(images))
		for i, image := range images {
			if formed[i], err = form(image); err != nil {
				return nil, err
			}
		}
		whole, err := Combine(formed)
		if err != nil || slices.Contains(e.Digests, whole.Digest()) {
			return whole, err
		}
	}
	return nil, nil
}

// IsKnown reports whether anything is left to compare an image with.
func (e Earlier) IsKnown() bool { return len(e.Digests) > 0 || e.Of841032d }

// Had reports whether an image that was assembled verbatim is one of the earlier platforms.
func (e Earlier) Had(image *Artifact) bool {
	if e.Of841032d {
		return true
	}
	if e.Artifact != nil {
		theirs := e.Artifact.For(image.Platform().Architecture)
		return theirs != nil && theirs.SameContent(image)
	}
	same, _ := e.FindUnversioned([]*Artifact{image}) // An image that cannot be written is not the same.
	return same != nil
}
