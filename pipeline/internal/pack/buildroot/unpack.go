package buildroot

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/sandbox"
	"github.com/caasrel/caasrel/internal/store"
)

// Unpack returns an image as a root. The cache keeps its files.
func Unpack(ctx context.Context, cache *store.Store, scratch, name string, image *oci.Artifact) (*Root, error) {
	if kind, _ := sandbox.Best(); kind != sandbox.Namespaces {
		return nil, problem.New("the build root %s needs user namespaces, which this machine does not allow", name).
			Hint("use a privileged container, or set kernel.apparmor_restrict_unprivileged_userns to 0 on Ubuntu")
	}
	r := &Root{Name: name, cache: cache, scratch: scratch, arch: image.Platform().Architecture, key: store.KeyOf("unpacked root", image.Digest())}
	r.env = append([]string{"PATH=/usr/bin:/bin:/usr/sbin:/sbin", "HOME=/root"}, image.ConfigFile().Config.Env...)
	r.env = append(r.env, "LANG=C.UTF-8", "TZ=UTC")
	dir, err := cache.Tree(ctx, r.key, func(dir string) error {
		return progress.Do(ctx, "unpack "+name, func(ctx context.Context) error { return unpackLayers(ctx, cache, dir, image.Layers, everything) })
	})
	if err != nil {
		return nil, fmt.Errorf("the build root %s cannot be unpacked: %w", name, err)
	}
	r.layers = []string{dir}
	return r, nil
}

func everything(string) bool { return true }

// unpackLayers applies those entries of the layers whose paths are wanted.
func unpackLayers(ctx context.Context, cache *store.Store, dir string, layers []oci.Blob, isWanted func(name string) bool) error {
	// An os.Root keeps every write inside dir, whatever links the image has.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, layer := range layers {
		u := unpacker{root: root, written: map[string]bool{}}
		err := layer.Through(cache).Walk(ctx, func(header *tar.Header, content io.Reader) error {
			if !isWanted(inRoot(header.Name)) {
				return ctx.Err()
			}
			if err := u.add(header, content); err != nil {
				return fmt.Errorf("%s: %w", header.Name, err)
			}
			return ctx.Err()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// A layer deletes a file of a lower one with an entry of this prefix, and empties a folder with opaque.
const (
	whiteout = ".wh."
	opaque   = ".wh..wh..opq"
)

// unpacker applies one layer.
type unpacker struct {
	root *os.Root
	// written has this layer's own paths and their folders, which its whiteouts leave alone.
	written map[string]bool
}

func inRoot(name string) string { return path.Join(".", path.Clean("/"+name)) }

func (u unpacker) add(header *tar.Header, content io.Reader) error {
	name := inRoot(header.Name)
	dir, base := path.Dir(name), path.Base(name)
	if base == opaque {
		return u.removeLower(dir)
	}
	if hidden, ok := strings.CutPrefix(base, whiteout); ok {
		if hidden = path.Join(dir, hidden); u.written[hidden] {
			return u.removeLower(hidden)
		}
		return u.root.RemoveAll(hidden)
	}
	if !u.written[dir] {
		if err := u.root.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	for at := name; !u.written[at]; at = path.Dir(at) {
		u.written[at] = true
	}
	err := u.create(name, header, content)
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := u.root.RemoveAll(name); err != nil {
		return err
	}
	return u.create(name, header, content)
}

// create leaves out devices and set-user-ID bits, which the cache must not hold.
func (u unpacker) create(name string, header *tar.Header, content io.Reader) error {
	mode := header.FileInfo().Mode()
	switch header.Typeflag {
	case tar.TypeDir:
		if info, err := u.root.Lstat(name); err != nil || !info.IsDir() {
			if err := u.root.Mkdir(name, 0o700); err != nil {
				return err
			}
		}
		return u.root.Chmod(name, mode&(fs.ModePerm|fs.ModeSticky)|0o700)
	case tar.TypeSymlink:
		return u.root.Symlink(header.Linkname, name)
	case tar.TypeLink:
		return u.root.Link(inRoot(header.Linkname), name)
	case tar.TypeReg:
		file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		// Python compares a module's time with that in its compiled form.
		return errors.Join(err, file.Chmod(mode.Perm()), file.Close(), u.root.Chtimes(name, header.ModTime, header.ModTime))
	}
	return nil
}

// removeLower removes what lower layers have put below a folder.
func (u unpacker) removeLower(dir string) error {
	if info, err := u.root.Lstat(dir); err != nil || !info.IsDir() {
		return nil //nolint:nilerr // Nothing lies below it.
	}
	entries, err := fs.ReadDir(u.root.FS(), dir)
	for _, entry := range entries {
		if name := path.Join(dir, entry.Name()); u.written[name] {
			err = errors.Join(err, u.removeLower(name))
		} else {
			err = errors.Join(err, u.root.RemoveAll(name))
		}
	}
	return err
}
