package oci

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/store"
)

// ownLayerSize is the size from which a file gets a layer to itself, so that an
// edit of its neighbours does not send it again.
const ownLayerSize = 1 << 20

// maxLayers keeps an image clear of the runtimes' limits. Docker's is 125.
const maxLayers = 99

func (r Recipe) baseLayers() int {
	if r.Base == nil {
		return 0
	}
	return len(r.Base.Layers)
}

// roomForParents is spare capacity for withParents, so that it need not copy a long list of files.
const roomForParents = 16

// groups returns the files of each layer: the large ones, then the rest.
func (r Recipe) groups() [][]File {
	var large []File
	// A hard link must be in the layer of its file, so only the first name is spread.
	laterNames := map[string][]File{}
	small := make([]File, 0, len(r.Files)+roomForParents)
	for _, f := range r.Files {
		later, isLinked := laterNames[f.Inode]
		switch {
		case f.Content.Size < ownLayerSize:
			small = append(small, f)
		case isLinked:
			laterNames[f.Inode] = append(later, f)
		default:
			large = append(large, f)
			if f.Inode != "" {
				laterNames[f.Inode] = nil
			}
		}
	}
	slices.SortFunc(large, byPath)
	slices.SortFunc(small, byPath)
	room := len(large)
	if r.tree != nil {
		room = max(1, maxLayers-r.baseLayers()-1)
	}
	groups := spread(large, room)
	for i, files := range groups {
		for _, f := range files {
			groups[i] = append(groups[i], laterNames[f.Inode]...)
		}
	}
	if len(small) > 0 {
		groups = append(groups, small)
	}
	if r.tree != nil || r.Base == nil {
		for i, files := range groups {
			groups[i] = r.withParents(files)
		}
	}
	return groups
}

// spread gives each file a layer. If there is not room for that, the smallest share one.
func spread(files []File, room int) (groups [][]File) {
	var shared []File
	if len(files) > room {
		bySize := slices.SortedStableFunc(slices.Values(files), func(a, b File) int { return cmp.Compare(b.Content.Size, a.Content.Size) })
		files = slices.SortedFunc(slices.Values(bySize[:room-1]), byPath)
		shared = slices.SortedFunc(slices.Values(bySize[room-1:]), byPath)
	}
	for _, f := range files {
		groups = append(groups, []File{f})
	}
	if shared != nil {
		groups = append(groups, shared)
	}
	return groups
}

func byPath(a, b File) int { return strings.Compare(a.Path, b.Path) }

// withParents adds every folder on the way to the files. An overlay mount shows
// a folder as its topmost layer has it, and runtimes differ in what they make
// of a missing entry.
func (r Recipe) withParents(files []File) []File {
	known := map[string]bool{"/": true}
	for _, f := range files {
		if f.Content.Digest == "" {
			known[f.Path] = true
		}
	}
	for _, f := range files {
		for dir := path.Dir(f.Path); !known[dir]; dir = path.Dir(dir) {
			known[dir] = true
			folder := plainFolder(dir)
			if r.tree != nil {
				folder = r.tree.find(dir)
			}
			files = append(files, File{Path: dir, Mode: folder.Mode, UID: folder.UID, GID: folder.GID, Dir: true})
		}
	}
	slices.SortFunc(files, byPath)
	return files
}

// Placed is a regular file of an image, with the index of its layer.
type Placed struct {
	Path string `json:"path"`
	store.Blob
	Layer int `json:"layer"`
}

// Placed returns the recipe's large files, and those that keep picks, each with its layer.
// Of hard links it has the first name, under which the layer holds the content.
func (r Recipe) Placed(keep func(File) bool) (placed []Placed) {
	isPlaced := func(f File) bool { return f.Content.Size >= ownLayerSize || f.Content.Digest != "" && keep(f) }
	// The other files are all in the last layer, so they move none of these.
	all := r.Files
	r.Files = nil
	for _, f := range all {
		if isPlaced(f) {
			r.Files = append(r.Files, f)
		}
	}
	inodes := map[string]bool{}
	for i, files := range r.groups() {
		for _, f := range files {
			if isPlaced(f) && !inodes[f.Inode] {
				inodes[f.Inode] = f.Inode != ""
				placed = append(placed, Placed{f.Path, f.Content.Blob, r.baseLayers() + i})
			}
		}
	}
	return placed
}
