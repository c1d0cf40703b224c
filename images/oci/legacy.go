package oci

// Release 841032d laid images out differently. This file recognizes and remakes the
// images that it published, so that their versions need no bump.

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
