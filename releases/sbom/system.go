package sbom

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/internal/store"
)

// Contents is what a package database or an os-release says.
type Contents struct {
	// Format is what the file was read as.
	Format   format
	Packages []Package `json:",omitempty"`
	Distro   *Distro   `json:",omitempty"`
	// Unreadable says why it could not be read.
	Unreadable string `json:",omitempty"`
}

// Describe fills in an image's files, distribution and packages. further are
// packages that were unpacked, which a database need not list. It returns what it could not read.
func (in *Inspector) Describe(ctx context.Context, t Tree, s *Subject, further []Package) (gaps []string, err error) {
	names := slices.Sorted(maps.Keys(t))
	s.Files = slices.Grow(s.Files, len(t))
	for _, name := range names {
		if t[name].Digest != "" {
			s.Files = append(s.Files, t[name].File)
		}
	}
	distro, err := in.distro(ctx, t)
	if err != nil {
		return nil, err
	}
	packages, gaps, err := in.installed(ctx, t, names)
	if err != nil {
		return nil, err
	}
	s.System = distro.system()
	for _, p := range slices.Concat(further, packages) {
		s.Packages = append(s.Packages, p.listed(distro))
	}
	slices.SortStableFunc(s.Packages, func(a, b Listed) int { return cmp.Compare(a.PURL, b.PURL) })
	s.Packages = slices.Compact(s.Packages)
	if len(gaps) == 0 {
		gaps = s.unlistedSystem()
	}
	return append(gaps, Unlisted(s.Files)...), nil
}

func (in *Inspector) distro(ctx context.Context, t Tree) (Distro, error) {
	for _, name := range []string{"/etc/os-release", "/usr/lib/os-release"} {
		entry := t.at(name)
		if entry == nil || entry.Size == 0 {
			continue
		}
		contents, err := in.read(ctx, osRelease, entry, nil)
		if err != nil {
			return Distro{}, err
		}
		if contents.Distro != nil {
			return *contents.Distro, nil
		}
	}
	return Distro{}, nil
}

// installed reads each package database once, however many links lead to it.
func (in *Inspector) installed(ctx context.Context, t Tree, names []string) (packages []Package, gaps []string, err error) {
	var chiselled []Package
	seen := map[*Entry]bool{nil: true}
	for _, name := range t.databases(names) {
		entry := t.at(name)
		if seen[entry] {
			continue
		}
		seen[entry] = true
		contents, err := in.read(ctx, formatAt(name), entry, t.at(entry.Path+"-wal"))
		if err != nil {
			return nil, nil, err
		}
		if contents.Unreadable != "" {
			gaps = append(gaps, "The packages in "+name+" are not listed: "+contents.Unreadable+".")
		}
		if contents.Format == chisel {
			chiselled = contents.Packages
		} else {
			packages = append(packages, contents.Packages...)
		}
	}
	// Where dpkg's database has the same package, it says more.
	chiselled = slices.DeleteFunc(slices.Clone(chiselled), func(c Package) bool {
		return slices.ContainsFunc(packages, func(p Package) bool { return p.Name == c.Name && p.Version == c.Version })
	})
	if len(chiselled) > 0 {
		gaps = append(gaps, "The source packages, which advisories name, are not listed: "+chiselManifest+" lacks them.")
	}
	return append(packages, chiselled...), gaps, nil
}

// read returns what a file says. log is SQLite's write-ahead log, or nil.
// A layer is read again only if the file is stored under a name that does not tell its format, or has a log.
func (in *Inspector) read(ctx context.Context, as format, file, log *Entry) (contents Contents, err error) {
	if log == nil || log.Size == 0 {
		log = &Entry{}
	}
	switch {
	case file.HardLink != "":
		return Contents{Unreadable: "it is a hard link to " + file.HardLink + ", which is missing"}, nil
	case file.Size == 0:
		return Contents{}, nil
	case max(file.Size, log.Size) > maxSpooled:
		return Contents{Unreadable: "it is too large"}, nil
	case file.Contents != nil && file.Contents.Format == as && log.Size == 0:
		return *file.Contents, nil
	}
	key := store.KeyOf("system file", SchemaVersion, as, file.Digest, log.Digest)
	if in.Cache.GetResult(key, &contents) {
		return contents, nil
	}
	dir, err := os.MkdirTemp(in.Scratch, "system")
	if err != nil {
		return contents, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	copied := filepath.Join(dir, "file")
	if err := file.copyAs(ctx, copied); err != nil {
		return contents, err
	}
	if log.Size > 0 {
		if err := log.copyAs(ctx, copied+"-wal"); err != nil {
			return contents, err
		}
		if err := Checkpoint(copied); err != nil {
			return Contents{Unreadable: err.Error()}, nil
		}
	}
	contents = as.read(copied)
	in.Cache.PutResult(key, contents)
	return contents, nil
}

// copyAs writes a regular file's content to a path.
func (e *Entry) copyAs(ctx context.Context, to string) error {
	if e.layer == nil {
		return e.added.CopyAs(to, 0o600)
	}
	// The content goes by its digest, since a hard link has it under another name.
	result := errors.New("the layer " + e.layer.Digest.String() + " no longer has " + e.Path)
	err := e.layer.Walk(ctx, func(header *tar.Header, content io.Reader) error {
		if header.Size != e.Size {
			return nil
		}
		out, err := os.Create(to)
		if err != nil {
			return err
		}
		digester := store.NewDigester()
		_, err = io.Copy(io.MultiWriter(out, digester), content)
		if err := errors.Join(err, out.Close()); err != nil || digester.Blob() != e.Blob {
			return err
		}
		result = nil
		return fs.SkipAll
	})
	return cmp.Or(err, result)
}
