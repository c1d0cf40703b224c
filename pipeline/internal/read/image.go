package read

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/spec/workspace"
)

// ImagePart is one of an image's packages, or one entry of its files.
type ImagePart struct {
	workspace.ImageFile
	// Package marks a package, whose path or URL is in Src.
	Package bool
	// Folder is set if Src is a folder.
	Folder bool
	// Items has a package or an archive as one item, and nothing for what the spec builds.
	Items []Item
}

// IsCopied reports whether the part's items go into the image as they are.
func (p ImagePart) IsCopied() bool { return !p.Package && !p.Unpack && p.Built == "" }

// ForImage lists the inputs of an image, less its base, what it installs and what its spec builds.
func ForImage(w *workspace.Workspace, c *workspace.Component, image *workspace.Image) ([]Item, error) {
	parts, err := declaredParts(w, c, image)
	return ItemsOf(parts), err
}

// ItemsOf returns the items of all parts, in order.
func ItemsOf(parts []ImagePart) (items []Item) {
	if len(parts) == 1 {
		return slices.Clip(parts[0].Items)
	}
	for _, part := range parts {
		items = append(items, part.Items...)
	}
	return items
}

// ImageParts lists what an image installs, then its packages, and then its files.
func ImageParts(w *workspace.Workspace, c *workspace.Component, image *workspace.Image) ([]ImagePart, error) {
	parts, err := declaredParts(w, c, image)
	return append(Installed(w, image), parts...), err
}

func declaredParts(w *workspace.Workspace, c *workspace.Component, image *workspace.Image) ([]ImagePart, error) {
	var parts []ImagePart
	for _, source := range image.Packages {
		parts = append(parts, ImagePart{ImageFile: workspace.ImageFile{Pos: image.Pos, Src: source}, Package: true})
	}
	for _, f := range image.Files {
		parts = append(parts, ImagePart{ImageFile: f})
	}
	var copied []Item
	for i := range parts {
		if err := parts[i].list(w, c); err != nil {
			return nil, err
		}
		if parts[i].IsCopied() {
			copied = append(copied, parts[i].Items...)
		}
	}
	if err := refuseClashes(copied); err != nil {
		return nil, err
	}
	for _, part := range parts {
		if !part.Folder {
			continue
		}
		// The parts are returned too, for a comparison with a commit.
		if err := w.RequireSubmodules(c.Path(part.Src)); err != nil {
			return parts, err
		}
	}
	return parts, nil
}

// refuseClashes finds what is known to clash before anything is built or unpacked.
func refuseClashes(items []Item) error {
	taken := make(map[string]*Item, len(items))
	for i := range items {
		item := &items[i]
		if first, ok := taken[item.Name]; ok && (!first.Mode.IsDir() || !item.Mode.IsDir()) {
			return PutTwice(item.Name, first.Pos, item.Pos)
		}
		taken[item.Name] = item
	}
	for _, item := range items {
		for dir := path.Dir(item.Name); dir != "/"; dir = path.Dir(dir) {
			if parent, ok := taken[dir]; ok && parent.Mode.IsRegular() {
				return BelowFile(item.Name, dir, parent.Pos, item.Pos)
			}
		}
	}
	return nil
}

// PutTwice is the error for two entries that make the same path.
func PutTwice(name string, first, digestV2 problem.Pos) error {
	return digestV2.Errorf("%s is also put in the image on line %d", name, first.Line).Hint("keep one of the two")
}

// BelowFile is the error for a path whose parent is a regular file.
func BelowFile(name, parent string, ofParent, at problem.Pos) error {
	return at.Errorf("%s lies below %s, which line %d makes a file", name, parent, ofParent.Line).Hint("end a folder's dst with /")
}

// Target returns the path in the image, for a part that is one file or link.
func (p ImagePart) Target() string {
	if strings.HasSuffix(p.Dst, "/") {
		return path.Join(p.Dst, path.Base(p.Src+p.Link+p.Built))
	}
	return path.Clean(p.Dst)
}

// list fills in Items and Folder.
func (p *ImagePart) list(w *workspace.Workspace, c *workspace.Component) (err error) {
	if p.Built != "" {
		return nil
	}
	item := Item{Name: p.Target(), Mode: 0o644, Pos: p.Pos}
	if !p.IsCopied() {
		item.Name = path.Base(redact.URLs(p.Src))
	}
	switch {
	case p.Link != "":
		item.Mode = fs.ModeSymlink | 0o777
		item.Link = p.Link
	case workspace.IsURL(p.Src):
		item.URL = p.Src
	default:
		var found bool
		item, found, err = single(w, item, c.Path(p.Src))
		if err != nil {
			return err
		}
		if !found {
			return p.Pos.Errorf("the file %s does not exist", p.Src).Hint("give its path from %s, or its URL", c.Dir)
		}
	}
	p.Items = []Item{item}
	p.Folder = item.Mode.IsDir()
	if p.Folder {
		if err := p.listFolder(w, item.Path); err != nil {
			return err
		}
	}
	mode, uid, gid, _ := p.Attributes()
	for i := range p.Items {
		item := &p.Items[i]
		item.UID = uid
		item.GID = gid
		// A folder's item keeps 0755, which is in the digests of published inputs.
		if p.Mode != "" && item.Mode.IsRegular() {
			item.Mode = fs.FileMode(mode)
		}
	}
	return nil
}

func (p *ImagePart) listFolder(w *workspace.Workspace, dir string) (err error) {
	if !p.IsCopied() {
		return p.Pos.Errorf("%s is a folder, and cannot be unpacked", p.Src).Hint("name the file in it")
	}
	if p.Caps != "" {
		return p.CapsOnFolder()
	}
	p.Items, err = tree(w, dir, p.Pos)
	for i := range p.Items {
		p.Items[i].Name = path.Join(p.Dst, p.Items[i].Name)
	}
	return err
}

// CapsOnFolder is the error for a part that has caps, and proves to be a folder.
func (p ImagePart) CapsOnFolder() error {
	return p.Pos.Errorf("%s is a folder, and `caps` is for one program", p.Src+p.Built).Hint("give the program an entry of its own")
}
