package sbom

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
)

// Tree is what a container sees of an image's layers, by path.
type Tree map[string]*Entry

// Add applies a layer. Images share its entries, so the tree never changes them.
func (t Tree) Add(layer []Entry) {
	// A whiteout hides only what lies below its layer, wherever it stands in that layer.
	emptied := map[string]bool{}
	added := make([]*Entry, 0, len(layer))
	for i := range layer {
		entry := &layer[i]
		dir, base := path.Split(entry.Path)
		name, whiteout := strings.CutPrefix(base, ".wh.")
		switch {
		case base == ".wh..wh..opq":
			emptied[path.Clean(dir)] = true
		case whiteout:
			delete(t, dir+name)
			emptied[dir+name] = true
		default:
			added = append(added, entry)
			if !entry.Dir && len(t) > 0 {
				emptied[entry.Path] = true
			}
		}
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

// Stamp gives a component's version to those of its programs that state none.
func (t Tree) Stamp(c Component) {
	for name, entry := range t {
		stamped := *entry
		stamped.Facts = c.Stamp(entry.Facts)
		t[name] = &stamped
	}
}

// maxLinks stops a loop of symbolic links.
const maxLinks = 8

func (t Tree) distro() Distro {
	for _, name := range []string{"/etc/os-release", "/usr/lib/os-release"} {
		for range maxLinks {
			entry := t[name]
			if entry == nil {
				break
			}
			if entry.Distro != nil {
				return *entry.Distro
			}
			if path.IsAbs(entry.Link) {
				name = path.Clean(entry.Link)
			} else if entry.Link != "" {
				name = path.Join(path.Dir(name), entry.Link)
			}
		}
	}
	return Distro{}
}

// Describe fills in a subject's files, distribution and packages. further are
// packages that were unpacked, which a database need not list. It returns what it could not read.
func (t Tree) Describe(s *Subject, further []Package) (gaps []string) {
	packages := slices.Clone(further)
	s.Files = slices.Grow(s.Files, len(t))
	names := slices.AppendSeq(make([]string, 0, len(t)), maps.Keys(t))
	slices.Sort(names)
	for _, name := range names {
		entry := t[name]
		if entry.Digest != "" {
			s.Files = append(s.Files, entry.File)
		}
		if databaseAt(name) != nil {
			packages = append(packages, entry.Packages...)
			if entry.Unreadable != "" {
				gaps = append(gaps, "The packages in "+name+" are not listed: "+entry.Unreadable+".")
			}
		}
		if strings.HasSuffix(name, "/rpmdb.sqlite-wal") && entry.Size > 0 {
			gaps = append(gaps, "The changes in "+name+" are not listed: rpm has not yet moved them to its database.")
		}
	}
	distro := t.distro()
	s.System = distro.system()
	for _, p := range packages {
		s.Packages = append(s.Packages, p.listed(distro))
	}
	slices.SortStableFunc(s.Packages, func(a, b Listed) int { return cmp.Compare(a.PURL, b.PURL) })
	s.Packages = slices.Compact(s.Packages)
	return gaps
}
