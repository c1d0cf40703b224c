package read

import (
	"context"
	"path"

	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Installed returns the RPMs that the lock has for an image's `install`, as packages.
func Installed(w *workspace.Workspace, image *workspace.Image) (parts []ImagePart) {
	for _, address := range w.InstallLock(image).RPMs {
		item := Item{Name: path.Base(address), Mode: 0o644, URL: address, Resolved: true, Pos: image.Pos}
		parts = append(parts, ImagePart{ImageFile: workspace.ImageFile{Pos: image.Pos, Src: address}, Package: true, Items: []Item{item}})
	}
	return parts
}

// PinName returns the name that the lock has for an item's URL.
func (i Item) PinName(w *workspace.Workspace) string {
	if i.Resolved {
		return i.URL
	}
	return SourceName(w, i.URL)
}

// Fetch returns the content of an item's URL.
func (i Item) Fetch(ctx context.Context, sources Sources) (store.File, error) {
	if i.Resolved {
		return sources.RootRPM(ctx, i.URL)
	}
	return sources.File(ctx, i.URL)
}

// Pinned returns the names that the lock has for a variant's URLs, its bases and its build root's image.
func (v Variant) Pinned() (names []string) {
	urls, names := v.Remotes()
	for _, address := range urls {
		names = append(names, SourceName(v.Workspace, address))
	}
	if v.Root != nil {
		names = append(names, v.Root.Image)
	}
	return names
}
