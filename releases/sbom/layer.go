package sbom

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha1"
	"encoding/hex"
	"io"
	"os"
	"path"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/once"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/store"
)

// Entry is a file, folder, link or whiteout of a layer. Only a regular file has a digest.
type Entry struct {
	File
	Dir bool `json:",omitempty"`
	// Link is a symbolic link's target.
	Link string `json:",omitempty"`
	// HardLink is a hard link's target, until that is found.
	HardLink string `json:",omitempty"`
	// Contents is set if the path is that of a package database or an os-release.
	Contents *Contents `json:",omitempty"`
	// A file's content is in its layer, or else in added.
	layer *oci.Blob
	added *store.File
}

// Inspector reads each layer once, and caches its entries by its digest. It is safe for concurrent use.
type Inspector struct {
	Cache *store.Store
	// Scratch is a folder for the files that cannot be read as a stream.
	Scratch string
	layers  once.Map[string, []Entry]
}

// Layer returns a layer's entries. It downloads the layer only if the cache lacks them.
func (in *Inspector) Layer(ctx context.Context, layer oci.Blob) ([]Entry, error) {
	return in.layers.Get(layer.Digest.String(), func() ([]Entry, error) {
		entries, err := in.cachedLayer(ctx, layer)
		source := layer.Through(in.Cache)
		for i := range entries {
			entries[i].layer = &source
		}
		return entries, err
	})
}

func (in *Inspector) cachedLayer(ctx context.Context, layer oci.Blob) (entries []Entry, err error) {
	key := store.KeyOf("layer entries", SchemaVersion, layer.Digest.String())
	if in.Cache.GetResult(key, &entries) {
		return entries, nil
	}
	kept, err := layer.Keep(ctx, in.Cache)
	if err != nil {
		return nil, err
	}
	// A damaged copy would be cached, and signed, as the layer's content.
	local := oci.FromCache(in.Cache, layer.MediaType, kept)
	if err := local.Check(ctx); err != nil {
		return nil, err
	}
	entries, err = in.readLayer(ctx, local)
	if err != nil {
		return nil, problem.New("the base layer %s cannot be read: %w", layer.Digest, err).Hint("check the base image")
	}
	in.Cache.PutResult(key, entries)
	return entries, nil
}

func (in *Inspector) readLayer(ctx context.Context, layer oci.Blob) (entries []Entry, err error) {
	positions := map[string]int{}
	err = layer.Walk(ctx, func(header *tar.Header, content io.Reader) (err error) {
		var entry Entry
		name := path.Clean("/" + header.Name)
		switch header.Typeflag {
		case tar.TypeReg, tar.TypeGNUSparse, tar.TypeCont:
			entry, err = in.readFile(ctx, name, header.Size, content)
		case tar.TypeDir:
			entry.Dir = true
		case tar.TypeSymlink:
			entry.Link = header.Linkname
		case tar.TypeLink:
			entry.HardLink = path.Clean("/" + header.Linkname)
			if i, found := positions[entry.HardLink]; found {
				entry = entries[i]
			}
		case tar.TypeXGlobalHeader:
			return nil
		}
		entry.Path = name
		positions[name] = len(entries)
		entries = append(entries, entry)
		return err
	})
	return entries, err
}

// maxSpooled bounds a file that is copied out of a layer, for the readers that need to seek.
const maxSpooled = 2 << 30

func (in *Inspector) readFile(ctx context.Context, name string, size int64, content io.Reader) (Entry, error) {
	entry := Entry{File: File{Path: name}}
	head := make([]byte, min(tarHead, size))
	if _, err := io.ReadFull(content, head); err != nil {
		return entry, err
	}
	digester := store.NewDigester()
	sum := sha1.New()
	writers := []io.Writer{digester, progress.Meter{Ctx: ctx}}
	if size < largeFile {
		writers = append(writers, sum)
	}
	var spool string
	if size <= maxSpooled && (mayBeGoProgram(head, size) || formatAt(name) != "") {
		f, err := os.CreateTemp(in.Scratch, "entry")
		if err != nil {
			return entry, err
		}
		defer os.Remove(f.Name())
		defer f.Close()
		writers = append(writers, f)
		spool = f.Name()
	}
	whole := io.TeeReader(io.MultiReader(bytes.NewReader(head), content), io.MultiWriter(writers...))
	if mayBeTar(head) {
		if err := entry.readTar(in.Cache, whole); err != nil {
			return entry, err
		}
	}
	if _, err := io.Copy(io.Discard, whole); err != nil {
		return entry, err
	}
	entry.Blob = digester.Blob()
	if size < largeFile {
		entry.SHA1 = hex.EncodeToString(sum.Sum(nil))
	}
	if spool != "" {
		entry.readProgram(spool)
	}
	if as := formatAt(name); as != "" && spool != "" {
		entry.Contents = new(as.read(spool))
	}
	return entry, nil
}

// File returns the entry of a file that is added to an image.
func (in *Inspector) File(f oci.File) (entry Entry, err error) {
	entry = Entry{File: File{Path: f.Path, Blob: f.Content.Blob}, Dir: f.Dir, Link: f.Link}
	if f.Content.Digest == "" {
		return entry, nil
	}
	entry.added = new(f.Content)
	entry.Facts, err = Inspect(in.Cache, f.Content)
	return entry, err
}
