package pack

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/unpack"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/releases/sbom"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/rpm/filecaps"
)

// imageFiles gathers what an image's parts put into it.
type imageFiles struct {
	cache *store.Store
	arch  spec.Arch
	// built is what the spec's run kept.
	built map[string][]unpack.Entry

	files    []oci.File
	packages []unpack.Contents
	// index finds a path in files.
	index map[string]int
}

// addParts takes the parts in order. contents has a file for each of their items.
func (im *imageFiles) addParts(ctx context.Context, parts []read.ImagePart, contents []store.File) error {
	im.index = map[string]int{}
	for _, part := range parts {
		files, err := im.filesOf(ctx, part, contents[:len(part.Items)])
		if err != nil {
			return problem.Locate(err, part.Pos)
		}
		contents = contents[len(part.Items):]
		if im.files == nil {
			im.files = files[:0] // add never writes beyond what was read, and a long list is not copied.
		}
		im.files = slices.Grow(im.files, len(files))
		for _, f := range files {
			if err := im.add(withAttributes(f, part)); err != nil {
				return err
			}
		}
	}
	for _, f := range im.files {
		for dir := path.Dir(f.Path); dir != "/"; dir = path.Dir(dir) {
			if i, ok := im.index[dir]; ok && isRegular(im.files[i]) {
				return read.BelowFile(f.Path, dir, im.files[i].Pos, f.Pos)
			}
		}
	}
	return nil
}

func isRegular(f oci.File) bool { return !f.Dir && f.Link == "" }

func (im *imageFiles) add(f oci.File) error {
	if f.Path == "/" {
		if f.Dir {
			return nil
		}
		return f.Pos.Errorf("a file cannot take the place of /").Hint("give dst the file's name")
	}
	i, taken := im.index[f.Path]
	if !taken {
		im.index[f.Path] = len(im.files)
		im.files = append(im.files, f)
		return nil
	}
	switch first := im.files[i]; {
	case f.Dir && first.Link != "", f.Dir && first.Dir && f.Yields:
		return nil // What is in the folder goes through the link, or into the first folder.
	case first.Dir && isRegular(f):
		return f.Pos.Errorf("%s would replace the folder that line %d puts there", f.Path, first.Pos.Line).Hint("end dst with / to put the file in that folder")
	case !first.Dir && !first.Yields:
		return read.PutTwice(f.Path, first.Pos, f.Pos)
	}
	im.files[i] = f
	return nil
}

// withAttributes applies what the user set.
func withAttributes(f oci.File, part read.ImagePart) oci.File {
	f.Pos = part.Pos
	if part.Package {
		return f
	}
	f.Yields = f.Dir && (part.Unpack || part.Mode+part.Owner == "")
	// The workspace has refused an owner, a mode or capabilities that cannot be read.
	mode, uid, gid, _ := part.Attributes()
	f.Capabilities, _ = filecaps.Parse(part.Caps)
	f.UID = uid
	f.GID = gid
	switch {
	case part.Mode == "" || f.Link != "":
	case f.Dir:
		f.Mode = unpack.Searchable(mode)
	default:
		f.Mode = mode
	}
	return f
}

func (im *imageFiles) filesOf(ctx context.Context, part read.ImagePart, contents []store.File) ([]oci.File, error) {
	if !part.IsCopied() {
		if err := makeLocal(ctx, contents); err != nil {
			return nil, err
		}
	}
	switch {
	case part.Package:
		return im.ofPackage(ctx, part.Items[0].Name, contents[0])
	case part.Built != "":
		return im.ofBuild(ctx, part)
	case part.Unpack:
		return im.ofArchive(ctx, part.Items[0].Name, contents[0], part)
	}
	// The spare room is for the folders.
	files := make([]oci.File, 0, len(part.Items)+len(part.Items)/16+1)
	for i, item := range part.Items {
		if item.URL != "" {
			if err := sbom.CacheDescription(im.cache, contents[i]); err != nil {
				return nil, err
			}
		}
		files = append(files, oci.File{Path: item.Name, Mode: int64(item.Mode & 0o7777), Link: item.Link, Dir: item.Mode.IsDir(), Content: contents[i]})
	}
	if part.Folder {
		files = withFolders(files, part.Dst)
	}
	return files, nil
}

func (im *imageFiles) ofBuild(ctx context.Context, part read.ImagePart) ([]oci.File, error) {
	entries := im.built[part.Built]
	switch top := entries[0]; {
	case top.Dir && part.Unpack:
		return nil, problem.New("%s is a folder, and cannot be unpacked", part.Built).Hint("remove `unpack`")
	case top.Dir && part.Caps != "":
		return nil, part.CapsOnFolder()
	case top.Dir:
		return below(part.Dst, entries), nil
	case part.Unpack:
		return im.ofArchive(ctx, part.Built, top.Content, part)
	}
	return below(part.Target(), entries), nil
}

func (im *imageFiles) ofArchive(ctx context.Context, name string, archive store.File, part read.ImagePart) ([]oci.File, error) {
	entries, err := unpack.Archive(ctx, im.cache, name, archive)
	if err != nil {
		return nil, err
	}
	if entries, err = unpack.Strip(name, entries, part.Strip); err != nil {
		return nil, err
	}
	files := below(part.Dst, entries)
	for i := range files {
		// The files change their owner, so setuid and setgid would mean something else.
		files[i].Mode &^= 0o6000
	}
	return withFolders(files, part.Dst), nil
}

// below places entries in the image.
func below(top string, entries []unpack.Entry) []oci.File {
	files := make([]oci.File, len(entries))
	for i, e := range unpack.Flatten(entries) {
		f := oci.File{
			Path: path.Join(top, e.Name), Mode: e.Mode, UID: e.UID, GID: e.GID,
			Link: e.Link, Dir: e.Dir, Content: e.Content, Capabilities: e.Capabilities, Xattrs: e.Xattrs,
		}
		if e.Inode != "" {
			// Another package or archive may use the same name for another file.
			f.Inode = fmt.Sprint(path.Join(top, e.Inode), e.Content.Digest, e.Mode, e.User, e.Group)
		}
		if f.Link != "" {
			f.Mode = 0o777
			f.Capabilities = nil
		}
		files[i] = f
	}
	return files
}

// withFolders adds top, and each folder between it and the files.
func withFolders(files []oci.File, top string) []oci.File {
	top = path.Clean(top)
	folders := []oci.File{{Path: top, Mode: 0o755, Dir: true}}
	known := map[string]bool{top: true}
	for _, f := range files {
		known[f.Path] = true
	}
	for _, f := range files {
		for dir := path.Dir(f.Path); !known[dir]; dir = path.Dir(dir) {
			known[dir] = true
			folders = append(folders, oci.File{Path: dir, Mode: 0o755, Dir: true})
		}
	}
	return slices.Insert(files, 0, folders...)
}
