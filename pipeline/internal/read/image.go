package read

import (
	"io/fs"
	"path"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/spec/workspace"
)

// ForImage lists the files that an image adds to its base.
func ForImage(w *workspace.Workspace, c *workspace.Component, image *workspace.Image) ([]Item, error) {
	var all []Item
	taken := map[string]problem.Pos{}
	regular := map[string]bool{}
	for _, f := range image.Files {
		items, err := imageFile(w, c, f)
		if err != nil {
			return nil, err
		}
		mode, uid, gid, _ := f.Attributes()
		for _, item := range items {
			item.UID = uid
			item.GID = gid
			if f.Mode != "" && item.Mode.IsRegular() {
				item.Mode = fs.FileMode(mode)
			}
			if first, ok := taken[item.Name]; ok {
				return nil, f.Pos.Errorf("%s is also put in the image on line %d", item.Name, first.Line).Hint("keep one of the two")
			}
			taken[item.Name] = f.Pos
			all = append(all, item)
			regular[item.Name] = item.Mode.IsRegular()
		}
	}
	for _, item := range all {
		for dir := path.Dir(item.Name); dir != "/"; dir = path.Dir(dir) {
			if regular[dir] {
				return nil, item.Pos.Errorf("%s lies below %s, which line %d makes a file", item.Name, dir, taken[dir].Line).Hint("end a folder's dst with /")
			}
		}
	}
	return all, nil
}

func imageFile(w *workspace.Workspace, c *workspace.Component, f workspace.ImageFile) ([]Item, error) {
	item := Item{Name: path.Clean(f.Dst), Mode: 0o644, Pos: f.Pos}
	if strings.HasSuffix(f.Dst, "/") {
		item.Name = path.Join(f.Dst, path.Base(f.Src+f.Link))
	}
	switch {
	case f.Link != "":
		item.Mode = fs.ModeSymlink | 0o777
		item.Link = f.Link
		return []Item{item}, nil
	case workspace.IsURL(f.Src):
		item.URL = f.Src
		return []Item{item}, nil
	}
	item, found, err := single(w, item, c.Path(f.Src))
	if err == nil && !found {
		err = f.Pos.Errorf("the file %s does not exist", f.Src).Hint("give its path from %s, or its URL", c.Dir)
	}
	if err != nil || !item.Mode.IsDir() {
		return []Item{item}, err
	}
	items, err := tree(w, item.Path, f.Pos)
	for i := range items {
		items[i].Name = path.Join(f.Dst, items[i].Name)
	}
	return items, err
}
