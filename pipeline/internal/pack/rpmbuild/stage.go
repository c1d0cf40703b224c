package rpmbuild

import (
	"archive/tar"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/spec/rpm/getopt"
	"github.com/caasrel/caasrel/spec/rpm/rpmscript"
)

// folderDir holds the component's own folder, from which %setup takes it.
const folderDir = rpmscript.TopDir + "/FOLDER"

// stage gives the scripts copies, so that they cannot change the workspace or
// the cache, with modes and times that are the same on every machine.
func (b *build) stage(ctx context.Context) error {
	made := map[string]bool{b.top: true}
	if err := os.Chmod(b.top, 0o700); err != nil { // Drops an inherited set-group-ID bit.
		return err
	}
	var mkdir func(string) error
	mkdir = func(dir string) error {
		if made[dir] {
			return nil
		}
		made[dir] = true
		if err := mkdir(filepath.Dir(dir)); err != nil {
			return err
		}
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		return os.Chmod(dir, 0o755)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	fill := func(dir string, inputs []Input) error {
		if err := mkdir(dir); err != nil {
			return err
		}
		for _, in := range inputs {
			path := filepath.Join(dir, in.Name)
			if in.Mode.IsDir() {
				if err := mkdir(path); err != nil {
					return err
				}
				continue
			}
			if err := mkdir(filepath.Dir(path)); err != nil {
				return err
			}
			group.Go(func() error { return b.stageInput(ctx, in, path) })
		}
		return nil
	}
	for dir, inputs := range map[string][]Input{rpmscript.SourceDir: b.Sources, folderDir: b.Folder, rpmscript.BuildDir: nil} {
		if err := fill(b.real(dir), inputs); err != nil {
			_ = group.Wait()
			return err
		}
	}
	// %setup needs no archive, but a script that names it does, and so does a build root.
	if text := read.ScriptText(b.Spec); b.FolderSource != "" && (b.inRoot || strings.Contains(text, b.FolderSource)) {
		group.Go(func() error { return b.archiveFolder(ctx) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for dir := range made {
		if err := os.Chtimes(dir, b.Time, b.Time); err != nil {
			return err
		}
	}
	return nil
}

func (b *build) stageInput(ctx context.Context, in Input, path string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if in.Mode&fs.ModeSymlink != 0 {
		return os.Symlink(in.Link, path)
	}
	if path == b.real(rpmscript.SourceDir+"/"+in.Name) && b.lends(in) {
		return os.Symlink(in.File.Path, path)
	}
	if err := in.File.CopyAs(path, in.Mode); err != nil {
		return err
	}
	return os.Chtimes(path, b.Time, b.Time)
}

// worthLending is the size from which a source's copy is worth avoiding.
const worthLending = 8 << 20

// lends reports whether a link can stand for a source. It can if the scripts
// only ever install from it: that follows links, and never writes to a source.
func (b *build) lends(in Input) bool {
	if in.File.Size < worthLending || b.inRoot || read.ReadsSourceDir(b.Spec) || read.ListsSources(b.Spec) { // %doc would pack the link.
		return false
	}
	source := rpmscript.SourceDir + "/" + in.Name
	for line := range strings.Lines(read.ScriptText(b.Spec)) {
		words := getopt.SplitWords(strings.TrimSpace(line))
		if strings.Contains(line, source) && (words[0] != "install" || strings.ContainsAny(line, ";&|<>`(") || words[len(words)-1] == source) {
			return false
		}
	}
	return true
}

// checkLent fails if a source changed while the scripts had it.
func (b *build) checkLent() error {
	for _, in := range b.Sources {
		if b.lends(in) {
			if err := in.File.Unchanged(); err != nil {
				return err
			}
		}
	}
	return nil
}

var tarTypes = map[fs.FileMode]byte{0: tar.TypeReg, fs.ModeDir: tar.TypeDir, fs.ModeSymlink: tar.TypeSymlink}

func (b *build) archiveFolder(ctx context.Context) error {
	codec := compress.ForName(b.FolderSource)
	prefix := b.Spec.Main().Name + "-" + b.Spec.Main().Tag("version") + "/"
	if b.inRoot {
		prefix = unpackedFolder(b.Spec) + "/"
	}
	return safefile.Stream(filepath.Join(b.real(rpmscript.SourceDir), b.FolderSource), 0o644, func(w io.Writer) error {
		return writeArchive(ctx, w, codec, prefix, b.Folder, b.Time)
	})
}

func writeArchive(ctx context.Context, w io.Writer, codec compress.Codec, prefix string, inputs []Input, at time.Time) error {
	return codec.Stream(ctx, w, func(w io.Writer) error {
		archive := tar.NewWriter(w)
		for _, in := range inputs {
			header := &tar.Header{Name: prefix + in.Name, Mode: int64(in.Mode.Perm()), Size: in.File.Size, ModTime: at, Linkname: in.Link}
			header.Typeflag = tarTypes[in.Mode.Type()]
			if in.Mode.IsDir() {
				header.Mode = 0o755
			}
			err := archive.WriteHeader(header)
			if err == nil && in.Mode.IsRegular() {
				err = in.File.CopyTo(archive)
			}
			if err != nil {
				return err
			}
		}
		return archive.Close()
	})
}
