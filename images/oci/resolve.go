package oci

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
)

// Resolve returns the recipe with each file at the path that its destination
// leads to in the base, and with the base's variables expanded.
func (r Recipe) Resolve(ctx context.Context, cache *store.Store) (Recipe, error) {
	env, err := expandEnv(r.Env, r.Base)
	if err != nil {
		return r, err
	}
	r.Env = env
	if len(r.Files) == 0 {
		return r, nil
	}
	t, err := treeOf(ctx, cache, r.Base)
	if err != nil {
		return r, err
	}
	if err := t.addAll(r.Files); err != nil {
		return r, err
	}
	whiteouts, err := t.whiteouts(cache, r.Files)
	if err != nil {
		return r, err
	}
	r.tree = &t
	r.Files = append(t.root.takeAdded(make([]File, 0, len(r.Files))), whiteouts...)
	slices.SortFunc(r.Files, byPath)
	return r, nil
}

// addAll takes the removed files away, and then adds the others.
func (t tree) addAll(files []File) error {
	ordered := make([]*File, 0, len(files))
	for i, f := range files {
		if !f.Removed {
			ordered = append(ordered, &files[i])
		} else if n := t.find(f.Path); n != nil && !n.Dir {
			t.remove(n)
		}
	}
	slices.SortStableFunc(ordered, linksFirst)
	for _, f := range ordered {
		if err := t.add(f); err != nil {
			return problem.Locate(err, f.Pos)
		}
	}
	return nil
}

func (t tree) remove(n *node) {
	delete(t.find(path.Dir(n.Path)).children, path.Base(n.Path))
	t.removed[n.Path] = true
}

// whiteouts takes away the removed folders that are empty, and returns an entry for each path that is gone.
func (t tree) whiteouts(cache *store.Store, files []File) (whiteouts []File, err error) {
	var folders []string
	for _, f := range files {
		if f.Removed && f.Path != "/" {
			folders = append(folders, f.Path)
		}
	}
	slices.Sort(folders)
	for _, name := range slices.Backward(folders) {
		if n := t.find(name); n != nil && n.Dir && n.added == nil && len(n.children) == 0 {
			t.remove(n)
		}
	}
	for name := range t.removed {
		if t.find(name) != nil || t.find(path.Dir(name)) == nil {
			continue
		}
		empty, err := cache.PutBytes(nil)
		if err != nil {
			return nil, err
		}
		whiteouts = append(whiteouts, File{Path: path.Join(path.Dir(name), whiteoutPrefix+path.Base(name)), Content: empty})
	}
	return whiteouts, nil
}

// linksFirst puts links first, since other destinations may pass through them.
func linksFirst(a, b *File) int {
	rank := func(f *File) int {
		if f.Link != "" {
			return 0
		}
		return 1
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a.Path, b.Path))
}

// add puts a file, a link or a folder where its path leads.
func (t tree) add(f *File) error {
	if strings.Contains("/"+f.Path, "/"+whiteoutPrefix) {
		return problem.New("%s cannot be in an image: a runtime takes a name that starts with %s as a deletion", f.Path, whiteoutPrefix).Hint("rename it")
	}
	if f.Dir {
		return t.addFolder(f)
	}
	parent, err := t.reach(path.Dir(f.Path))
	if err != nil {
		return err
	}
	asked := f.Path
	name := path.Base(asked)
	target := path.Join(parent.Path, name)
	if target == asked {
		target = asked // Share the string, which saves memory with many files.
	}
	old := parent.children[name]
	switch {
	case old == nil:
	case old.Dir && f.Yields && f.Link != "":
		return nil // As with dpkg, a package's link gives way to a folder.
	case old.Dir || f.Link == "" && t.leadsToFolder(target):
		return problem.New("%s is a folder, which this would replace with all that is in it", asked).Hint("end dst with / to put it inside")
	case old.added == nil || old.added.Yields:
	case f.Yields:
		return nil
	default:
		return problem.New("%s leads to %s, which line %d also puts in the image", asked, target, old.added.Pos.Line).Hint("keep one of the two")
	}
	parent.children[name] = &node{entry: entry{Path: target, Link: f.Link}, added: f}
	return nil
}

func (t tree) addFolder(f *File) error {
	target, err := t.follow(f.Path)
	if err != nil {
		return err
	}
	old := t.find(target)
	if target == "/" {
		return nil // Runtimes ignore what a layer says of the root.
	}
	folder, err := t.reach(target)
	if err != nil {
		return err
	}
	if f.Yields && old != nil && !old.implied {
		return nil
	}
	folder.entry = entry{Path: target, Dir: true, Mode: f.Mode, UID: f.UID, GID: f.GID}
	folder.added = f
	folder.implied = false
	return nil
}

// reach returns the folder that a path leads to, and makes what is missing of it.
func (t tree) reach(name string) (*node, error) {
	target, err := t.follow(name)
	if err != nil {
		return nil, err
	}
	at := t.root
	for _, part := range split(target) {
		if at.children[part] == nil {
			at.children[part] = plainFolder(path.Join(at.Path, part))
			at.children[part].implied = true
		}
		at = at.children[part]
		if !at.Dir {
			return nil, notAFolder(at.Path)
		}
	}
	return at, nil
}

func (t tree) leadsToFolder(name string) bool {
	target, err := t.follow(name)
	if err != nil {
		return false
	}
	n := t.find(target)
	return n != nil && n.Dir
}

// takeAdded appends what was added, each at the path that it led to, and leaves only the folders in the tree.
func (n *node) takeAdded(files []File) []File {
	if n.added != nil {
		f := *n.added
		f.Path = n.Path
		files = append(files, f)
		n.added = nil
	}
	if !n.Dir {
		return files
	}
	folders := map[string]*node{}
	for name, child := range n.children {
		files = child.takeAdded(files)
		if child.Dir {
			folders[name] = child
		}
	}
	n.children = folders
	return files
}
