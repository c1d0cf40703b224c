package oci

import (
	"archive/tar"
	"context"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
)

// View shows the files of an image as a container would see them.
type View struct {
	tree  tree
	cache *store.Store
	base  *Artifact
}

// NewView returns a base, which is nil for scratch, with files put on it.
func NewView(ctx context.Context, cache *store.Store, base *Artifact, files []File) (View, error) {
	t, err := treeOf(ctx, cache, base)
	if err == nil {
		err = t.addAll(files)
	}
	return View{t, cache, base}, err
}

// Real returns the path of a name with the links among its folders followed.
func (v View) Real(name string) string {
	dir, err := v.tree.follow(path.Dir(name))
	if err != nil {
		return name
	}
	return path.Join(dir, path.Base(name))
}

func (v View) at(name string) *node {
	target, err := v.tree.follow(name)
	if err != nil {
		return nil
	}
	return v.tree.find(target)
}

// IsFile reports whether a name leads to a regular file.
func (v View) IsFile(name string) bool {
	n := v.at(name)
	return n != nil && !n.Dir
}

// IsFolder reports whether a name leads to a folder.
func (v View) IsFolder(name string) bool { return v.tree.leadsToFolder(name) }

// Files returns the paths of the regular files in a folder, in order.
func (v View) Files(dir string) (paths []string) {
	folder := v.at(dir)
	if folder == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(folder.children)) {
		if name = path.Join(dir, name); v.IsFile(name) {
			paths = append(paths, name)
		}
	}
	return paths
}

// Read returns the content of those names that lead to regular files. It reads
// a layer of the base only for what the cache lacks.
func (v View) Read(ctx context.Context, names ...string) (map[string]store.File, error) {
	contents := map[string]store.File{}
	wanted := map[int][]string{}
	for _, name := range names {
		switch n := v.at(name); {
		case n == nil || n.Dir:
		case n.added != nil:
			contents[name] = n.added.Content
		default:
			wanted[n.layer] = append(wanted[n.layer], name)
		}
	}
	for i, names := range wanted {
		paths := make([]string, len(names))
		for j, name := range names {
			paths[j] = v.at(name).Path
		}
		layer := v.base.Layers[i]
		found, err := layer.files(ctx, v.cache, paths)
		if err != nil {
			return nil, problem.New("the base's layer %s cannot be read: %w", layer.Digest, err).Hint("check the base image")
		}
		for j, name := range names {
			if content, ok := found[paths[j]]; ok {
				contents[name] = content
			}
		}
	}
	return contents, nil
}

// maxViewed bounds a file that is copied out of a layer.
const maxViewed = 2 << 30

// files copies some of a layer's regular files into the cache.
func (b Blob) files(ctx context.Context, cache *store.Store, paths []string) (map[string]store.File, error) {
	key := store.KeyOf("files of a layer", b.Digest, paths)
	found := map[string]store.File{}
	if cache.GetResult(key, &found) && restore(cache, found) {
		return found, nil
	}
	clear(found)
	links, err := b.copyOut(ctx, cache, paths, found)
	if err == nil && len(links) > 0 {
		// A hard link's content came earlier in the layer.
		_, err = b.copyOut(ctx, cache, slices.Collect(maps.Values(links)), found)
	}
	if err != nil {
		return nil, err
	}
	for name, target := range links {
		if content, ok := found[target]; ok {
			found[name] = content
		}
	}
	cache.PutResult(key, found)
	return found, nil
}

func restore(cache *store.Store, files map[string]store.File) bool {
	for name, f := range files {
		kept, ok := cache.Get(f.Digest)
		if !ok {
			return false
		}
		files[name] = kept
	}
	return true
}

// copyOut adds the regular files among paths to found, and returns the targets of the hard links among them.
func (b Blob) copyOut(ctx context.Context, cache *store.Store, paths []string, found map[string]store.File) (map[string]string, error) {
	links := map[string]string{}
	wanted := map[string]bool{}
	for _, name := range paths {
		wanted[name] = true
	}
	return links, b.Through(cache).Walk(ctx, func(h *tar.Header, content io.Reader) (err error) {
		name := path.Clean("/" + h.Name)
		switch {
		case !wanted[name]:
		case h.Typeflag == tar.TypeLink:
			links[name] = targetOf(h)
		case h.Size > maxViewed:
			return &fs.PathError{Op: "read", Path: name, Err: problem.New("it is larger than the limit of %d GiB", maxViewed>>30)}
		default:
			found[name], err = cache.Put(func(w io.Writer) error {
				_, err := io.Copy(w, content)
				return err
			})
		}
		return err
	})
}
