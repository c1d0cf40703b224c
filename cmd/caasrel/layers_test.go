package main

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"

	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/rogpeppe/go-internal/testscript"
)

// layers DIR prints the entries of the first image in an OCI layout, with their content.
func listLayers(ts *testscript.TestScript, _ bool, args []string) {
	index, err := layout.ImageIndexFromPath(ts.MkAbs(args[0]))
	ts.Check(err)
	manifest, err := index.IndexManifest()
	ts.Check(err)
	image, err := index.Image(manifest.Manifests[0].Digest)
	ts.Check(err)
	layers, err := image.Layers()
	ts.Check(err)
	for _, layer := range layers {
		plain, err := layer.Uncompressed()
		ts.Check(err)
		listTar(ts, tar.NewReader(plain))
		ts.Check(plain.Close())
	}
}

func listTar(ts *testscript.TestScript, archive *tar.Reader) {
	for {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		ts.Check(err)
		line := fmt.Sprintf("%v %d:%d %s", h.FileInfo().Mode(), h.Uid, h.Gid, h.Name)
		if h.Linkname != "" {
			line += " -> " + h.Linkname
		}
		if h.Typeflag == tar.TypeReg {
			content, err := io.ReadAll(archive)
			ts.Check(err)
			line += fmt.Sprintf(" %q", content)
		}
		if caps := h.PAXRecords["SCHILY.xattr.security.capability"]; caps != "" {
			line += fmt.Sprintf(" caps=%x", caps)
		}
		_, err = fmt.Fprintln(ts.Stdout(), line)
		ts.Check(err)
	}
}
