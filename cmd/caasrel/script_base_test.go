package main

import (
	"io/fs"
	"os"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/rogpeppe/go-internal/testscript"
)

// pushbase REFERENCE DIR pushes an index. DIR has a folder for each architecture, and in it one for each layer.
func pushBase(ts *testscript.TestScript, _ bool, args []string) {
	root := os.DirFS(ts.MkAbs(args[1]))
	arches, err := fs.Glob(root, "*")
	ts.Check(err)
	var index v1.ImageIndex = empty.Index
	for _, arch := range arches {
		image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"}})
		ts.Check(err)
		dirs, err := fs.Glob(root, arch+"/*")
		ts.Check(err)
		for _, dir := range dirs {
			image, err = mutate.AppendLayers(image, layerOf(ts, root, dir))
			ts.Check(err)
		}
		platform := &v1.Platform{OS: "linux", Architecture: arch}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	reference, err := name.ParseReference(args[0])
	ts.Check(err)
	ts.Check(remote.WriteIndex(reference, index))
}

func layerOf(ts *testscript.TestScript, root fs.FS, dir string) v1.Layer {
	files := map[string][]byte{}
	ts.Check(fs.WalkDir(root, dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			files[path[len(dir)+1:]], err = fs.ReadFile(root, path)
		}
		return err
	}))
	layer, err := crane.Layer(files)
	ts.Check(err)
	return layer
}
