package oci

import (
	"encoding/json"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/caasrel/caasrel/internal/store"
)

// ECR and GCR refuse a manifest with no layers, so an image with no files gets
// a filler: a tar with no entries, which is two blocks of zeros.
var emptyTar = make([]byte, 1024)

// contentConfig returns the configuration without a filler, so that an image
// that was published with no layers still counts as the same content.
func (a *Artifact) contentConfig() *v1.ConfigFile {
	config := a.ConfigFile()
	if ids := config.RootFS.DiffIDs; len(ids) == 1 && ids[0].String() == store.Digest(emptyTar) {
		config.RootFS.DiffIDs = []v1.Hash{}
	}
	return config
}

func (a *Artifact) withoutFiller() (*Artifact, error) {
	raw, err := json.Marshal(a.contentConfig())
	if err != nil {
		return nil, err
	}
	return NewImage(raw, nil, nil)
}
