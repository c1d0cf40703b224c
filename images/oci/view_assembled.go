package oci

import (
	"context"
	"maps"
	"slices"

	"github.com/caasrel/caasrel/internal/executable"
	"github.com/caasrel/caasrel/internal/store"
)

// ViewOf shows an image that is assembled. files are those of its resolved recipe,
// and stand for the layers above the given ones, which then need not be read.
func ViewOf(ctx context.Context, cache *store.Store, layers []Blob, files []File) (View, error) {
	below := &Artifact{Layers: slices.Clone(layers)}
	for i, layer := range layers {
		if layer.MountSource != "" {
			below.Layers[i] = layer.Through(cache)
		}
	}
	t, err := treeOf(ctx, cache, below)
	if err != nil {
		return View{}, err
	}
	entries := make([]entry, len(files))
	for i, f := range files {
		entries[i] = entry{Path: f.Path, Dir: f.Dir, Link: f.Link, Mode: f.Mode, UID: f.UID, GID: f.GID}
	}
	t.overlay(len(layers), entries)
	for i, f := range files {
		if n := t.find(f.Path); n != nil {
			n.added = &files[i]
		}
	}
	return View{t, cache, below}, nil
}

// Stat describes a regular file or a folder.
type Stat struct {
	// Path has no link in it.
	Path     string
	Dir      bool
	Mode     int64
	UID, GID int
	// Layer is the index of the layer that has a file.
	Layer int
	// Content is set for one of the recipe's files, and Program for a script, a program or a library of a layer.
	Content store.File
	Program *executable.Facts
}

func (n *node) stat() Stat {
	s := Stat{Path: n.Path, Dir: n.Dir, Mode: n.Mode, UID: n.UID, GID: n.GID, Layer: n.layer, Program: n.Program}
	if n.added != nil {
		s.Content = n.added.Content
	}
	return s
}

// Stat describes what a name leads to.
func (v View) Stat(name string) (Stat, bool) {
	n := v.at(name)
	if n == nil {
		return Stat{}, false
	}
	return n.stat(), true
}

// Walk visits each file and link, in the order of their names.
func (v View) Walk(visit func(Stat)) { v.tree.root.walk(visit) }

func (n *node) walk(visit func(Stat)) {
	if !n.Dir {
		visit(n.stat())
	}
	for _, name := range slices.Sorted(maps.Keys(n.children)) {
		n.children[name].walk(visit)
	}
}
