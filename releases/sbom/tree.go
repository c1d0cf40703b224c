package sbom

import (
	"cmp"
	"maps"
	"path"
	"strings"
)

// Tree is what a container sees of an image's layers, by path.
type Tree map[string]*Entry

// Add applies a layer. Images share its entries, so the tree never changes them.
func (t Tree) Add(layer []Entry) {
	// A whiteout hides only what lies below its layer, wherever it stands in that layer.
	emptied := map[string]bool{}
	var removed []string
	added := make([]*Entry, 0, len(layer))
	for i := range layer {
		entry := t.linked(&layer[i])
		dir, base := path.Split(entry.Path)
		name, whiteout := strings.CutPrefix(base, ".wh.")
		switch {
		case base == ".wh..wh..opq":
			emptied[path.Clean(dir)] = true
		case whiteout:
			removed = append(removed, dir+name)
			emptied[dir+name] = true
		default:
			added = append(added, entry)
			if !entry.Dir && len(t) > 0 {
				emptied[entry.Path] = true
			}
		}
	}
	for _, name := range removed {
		delete(t, name)
	}
	maps.DeleteFunc(t, func(name string, _ *Entry) bool {
		for dir := path.Dir(name); dir != name; dir = path.Dir(name) {
			if emptied[dir] {
				return true
			}
			name = dir
		}
		return false
	})
	for _, entry := range added {
		t[entry.Path] = entry
	}
}

// linked returns an entry, or the file of a lower layer under its name if it is a hard link to that.
func (t Tree) linked(entry *Entry) *Entry {
	if entry.HardLink == "" {
		return entry
	}
	target := cmp.Or(t[entry.HardLink], t.at(entry.HardLink))
	if target == nil {
		return entry
	}
	file := *target
	file.Path = entry.Path
	return &file
}

// Stamp gives a component's version to those of its programs that state none.
func (t Tree) Stamp(c Component) {
	for name, entry := range t {
		stamped := *entry
		stamped.Facts = c.Stamp(entry.Facts)
		t[name] = &stamped
	}
}

// at returns what a path leads to, or nil. What a layer has put below a link comes first, as in an overlay mount.
func (t Tree) at(name string) *Entry {
	if entry := t[name]; entry != nil && entry.Link == "" {
		return entry
	}
	return t[t.follow(name)]
}

// maxLinks is how many symbolic links Linux follows in one path.
const maxLinks = 40

// follow returns a path with no symbolic link in it, or "" for a loop.
func (t Tree) follow(name string) string {
	at := "/"
	for links := 0; name != ""; {
		var first string
		first, name, _ = strings.Cut(name, "/")
		entry := t[path.Join(at, first)]
		if entry == nil || entry.Link == "" {
			at = path.Join(at, first)
			continue
		}
		if links++; links > maxLinks {
			return ""
		}
		if path.IsAbs(entry.Link) {
			at = "/"
		}
		name = entry.Link + "/" + name
	}
	return at
}
