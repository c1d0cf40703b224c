package oci

import (
	"archive/tar"
	"context"
	"io"
	"path"
	"strings"

	"github.com/caasrel/caasrel/internal/executable"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
)

// In a layer, these names remove what lower layers have: one entry, or all in a folder.
const (
	whiteoutPrefix = ".wh."
	opaqueWhiteout = ".wh..wh..opq"
)

// maxHops is how many symbolic links Linux follows in one path.
const maxHops = 40

// entry is what a layer says of a path, less its content.
type entry struct {
	Path string `json:"p"`
	Dir  bool   `json:"d,omitempty"`
	Link string `json:"l,omitempty"`
	Mode int64  `json:"m,omitempty"`
	UID  int    `json:"u,omitempty"`
	GID  int    `json:"g,omitempty"`
	// Program is set for a script, a program or a library.
	Program *executable.Facts `json:"x,omitempty"`
}

// node is a file, a link or a folder in an image's file system.
type node struct {
	entry
	children map[string]*node
	// added is set if the image's own description put it there.
	added *File
	// layer is the index of the base's layer that has a file.
	layer int
	// implied marks a folder that is there only because something is below it.
	implied bool
}

func newNode(e entry) *node {
	n := &node{entry: e}
	if e.Dir {
		n.children = map[string]*node{}
	}
	return n
}

func plainFolder(name string) *node { return newNode(entry{Path: name, Dir: true, Mode: 0o755}) }

// tree is an image's file system, as an overlay mount of its layers shows it.
type tree struct {
	root *node
	// removed has the paths of the base that the image took away.
	removed map[string]bool
}

// treeOf returns the file system of an image, which is nil for scratch.
func treeOf(ctx context.Context, cache *store.Store, image *Artifact) (tree, error) {
	t := tree{plainFolder("/"), map[string]bool{}}
	if image == nil {
		return t, nil
	}
	layers, err := parallel.Map(ctx, image.Layers, func(ctx context.Context, layer Blob) ([]entry, error) {
		entries, err := layer.entries(ctx, cache)
		if err != nil {
			return nil, problem.New("the base's layer %s cannot be read: %w", layer.Digest, err)
		}
		return entries, nil
	})
	if err != nil {
		return t, err
	}
	for i, entries := range layers {
		t.overlay(i, entries)
	}
	return t, nil
}

// entries lists a layer. The cache keeps the list by the layer's digest.
func (b Blob) entries(ctx context.Context, cache *store.Store) ([]entry, error) {
	var entries []entry
	key := store.KeyOf("entries and programs of a layer", b.Digest)
	if cache.GetResult(key, &entries) {
		return entries, nil
	}
	programs := map[string]*executable.Facts{}
	err := b.Walk(ctx, func(h *tar.Header, content io.Reader) error {
		e := entry{Path: path.Clean("/" + h.Name), Mode: h.Mode & 0o7777, UID: h.Uid, GID: h.Gid}
		switch h.Typeflag {
		case tar.TypeXGlobalHeader:
			return nil
		case tar.TypeDir:
			e.Dir = true
		case tar.TypeSymlink:
			e.Link = h.Linkname
		case tar.TypeLink:
			e.Program = programs[targetOf(h)]
		case tar.TypeReg, tar.TypeGNUSparse:
			facts, err := executable.OfStream(content, h.Size)
			if err != nil {
				return err
			}
			if facts.ELF || facts.Script != nil {
				e.Program = &facts
				programs[e.Path] = e.Program
			}
		}
		entries = append(entries, e)
		return nil
	})
	if err != nil {
		return nil, err
	}
	cache.PutResult(key, entries)
	return entries, nil
}

// overlay puts a layer on the tree. Whiteouts come first, since they only hide what lower layers have.
func (t tree) overlay(index int, layer []entry) {
	for _, e := range layer {
		name := path.Base(e.Path)
		if name == opaqueWhiteout {
			clear(t.folderAt(path.Dir(e.Path)).children)
		} else if hidden, ok := strings.CutPrefix(name, whiteoutPrefix); ok {
			delete(t.folderAt(path.Dir(e.Path)).children, hidden)
		}
	}
	for _, e := range layer {
		switch {
		case strings.HasPrefix(path.Base(e.Path), whiteoutPrefix):
		case e.Dir:
			t.folderAt(e.Path).entry = e
		case e.Path != "/":
			t.folderAt(path.Dir(e.Path)).children[path.Base(e.Path)] = &node{entry: e, layer: index}
		}
	}
}

// folderAt returns the folder at a path, and creates what is missing. As in an
// overlay mount, a link on the way is replaced, and not followed.
func (t tree) folderAt(name string) *node {
	at := t.root
	for _, part := range split(name) {
		if child := at.children[part]; child == nil || !child.Dir {
			at.children[part] = plainFolder(path.Join(at.Path, part))
		}
		at = at.children[part]
	}
	return at
}

// find returns what is at a path that has no link in it, or nil.
func (t tree) find(name string) *node {
	at := t.root
	for _, part := range split(name) {
		if at = at.children[part]; at == nil {
			return nil
		}
	}
	return at
}

// follow returns the path that a name leads to, with every link followed as
// inside the container. That path need not exist.
func (t tree) follow(name string) (string, error) {
	at := "/"
	rest := split(name)
	hops := 0
	for len(rest) > 0 {
		next := path.Join(at, rest[0])
		rest = rest[1:]
		n := t.find(next)
		switch {
		case n != nil && n.Link != "":
			hops++
			if hops > maxHops {
				return "", problem.New("the link %s leads back to itself", next).Hint("give a dst that does not pass through it")
			}
			if path.IsAbs(n.Link) {
				at = "/"
			}
			rest = append(split(n.Link), rest...)
		case n != nil && !n.Dir && len(rest) > 0:
			return "", notAFolder(next)
		default:
			at = next
		}
	}
	return at, nil
}

func notAFolder(name string) error {
	return problem.New("%s is a file, and a folder is needed there", name).Hint("choose another dst")
}

func split(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return r == '/' })
}
