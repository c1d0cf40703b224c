package unpack

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/store"
)

// maxPath is the length of the longest path, or target of a link, that Linux takes.
const maxPath = 4096

// Archive reads a zip file, or a tar file in any usual compression. name is for errors.
func Archive(ctx context.Context, cache *store.Store, name string, file store.File) ([]Entry, error) {
	var entries []Entry
	key := store.KeyOf("unpacked archive", file.Digest)
	if cache.GetResult(key, &entries) && Restore(cache, entries) {
		return entries, nil
	}
	c := newCollector(cache, file)
	c.forbidden += `\`
	entries, err := c.read(file, func(r *io.SectionReader) error {
		if bytes.Equal(file.Head(4), []byte("PK\x03\x04")) {
			return c.readZip(ctx, r)
		}
		return c.walkTar(ctx, r, c.addTar)
	})
	if err == nil && c.seen == 0 {
		err = errors.New("it is empty")
	}
	if err != nil {
		return nil, explain(name, err, "give a whole zip or tar file; a tar may be compressed with gzip, bzip2, xz or zstd")
	}
	cache.PutResult(key, entries)
	return entries, nil
}

// read opens a file for a format's reader, and returns what that collected.
func (c *collector) read(file store.File, format func(*io.SectionReader) error) ([]Entry, error) {
	f, err := os.Open(file.Path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if err := format(io.NewSectionReader(f, 0, file.Size)); err != nil {
		return nil, err
	}
	if err := file.Unchanged(); err != nil {
		return nil, err
	}
	return c.finish()
}

func (c *collector) walkTar(ctx context.Context, r io.Reader, visit func(*tar.Header, io.Reader) error) error {
	return compress.WalkTar(r, c.room, func(h *tar.Header, content io.Reader) error {
		if err := c.count(ctx, h.Size); err != nil {
			return err
		}
		return visit(h, content)
	})
}

func (c *collector) addTar(h *tar.Header, content io.Reader) error {
	e := Entry{Name: h.Name, Mode: h.Mode & 0o7777, UID: h.Uid, GID: h.Gid}
	switch h.Typeflag {
	case tar.TypeXGlobalHeader:
		return nil
	case tar.TypeDir:
		e.Dir = true
	case tar.TypeSymlink, tar.TypeLink:
		if h.Linkname == "" {
			return unsupported(h.Name)
		}
		e.Link = h.Linkname
		e.Hard = h.Typeflag == tar.TypeLink
	case tar.TypeReg, tar.TypeGNUSparse:
		if value := h.PAXRecords["SCHILY.xattr.security.capability"]; value != "" {
			e.Capabilities = []byte(value)
		}
	default:
		return unsupported(h.Name)
	}
	if c.isPackage {
		e.keepOwnersAndXattrs(h)
	}
	return c.add(e, h.Size, content)
}

func (c *collector) readZip(ctx context.Context, r *io.SectionReader) error {
	archive, err := zip.NewReader(r, r.Size())
	if err != nil {
		return err
	}
	for _, f := range archive.File {
		if err := c.count(ctx, int64(f.UncompressedSize64)); err != nil {
			return err
		}
		if err := c.addZip(f); err != nil {
			return err
		}
	}
	return nil
}

func (c *collector) addZip(f *zip.File) error {
	content, err := f.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	// Windows marks all as writable by everyone, and some programs give no mode at all.
	e := Entry{Name: f.Name, Mode: cmp.Or(int64(f.Mode().Perm()&^0o022), 0o644)}
	switch f.Mode().Type() {
	case 0:
	case fs.ModeDir:
		e.Dir = true
		e.Mode = Searchable(e.Mode)
	case fs.ModeSymlink:
		target, err := io.ReadAll(io.LimitReader(content, maxPath))
		if err != nil || len(target) == 0 {
			return cmp.Or(err, unsupported(f.Name))
		}
		e.Link = string(target)
	default:
		return unsupported(f.Name)
	}
	if err := c.add(e, int64(f.UncompressedSize64), content); err != nil {
		return err
	}
	// The checksum is compared at the end.
	_, err = io.Copy(io.Discard, content)
	return err
}

// Searchable returns a mode for a folder: whoever may read it may also search it.
func Searchable(mode int64) int64 { return mode | mode&0o444>>2 }
