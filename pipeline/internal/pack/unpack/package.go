package unpack

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"io"
	"path"
	"strings"

	"pault.ag/go/debian/control"
	"pault.ag/go/debian/deb"

	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/sbom"
)

// maxControl bounds the file in which a package describes itself.
const maxControl = 1 << 20

// Contents are what a package says of itself, and its files.
type Contents struct {
	sbom.Package
	Entries []Entry
	// Owners are the users and groups, other than root, that an RPM names. Their files go to root.
	Owners []string `json:",omitempty"`
}

// Package reads an .rpm, a .deb or an .apk, which it tells apart by their content. name is for errors.
func Package(ctx context.Context, cache *store.Store, name string, file store.File) (Contents, error) {
	var cached Contents
	key := store.KeyOf("unpacked package", file.Digest)
	if cache.GetResult(key, &cached) && Restore(cache, cached.Entries) {
		return cached, nil
	}
	var pkg Contents
	c := newCollector(cache, file)
	entries, err := c.read(file, func(r *io.SectionReader) error {
		switch head := string(file.Head(8)); {
		case head == "!<arch>\n":
			return c.readDeb(ctx, r, &pkg.Package)
		case strings.HasPrefix(head, "\xed\xab\xee\xdb"):
			return c.readRPM(ctx, r, &pkg)
		case strings.HasPrefix(head, "\x1f\x8b"):
			return c.readAPK(ctx, r, &pkg.Package)
		}
		return errors.New("it is no package of a known kind")
	})
	if err == nil && (pkg.Name == "" || pkg.Version == "" || pkg.Arch == "") {
		err = errors.New("it lacks a package's name, version or architecture")
	}
	if err != nil {
		return pkg, explain(name, err, "give a whole .rpm, .deb or .apk of version 2; an archive goes under `files`, with `unpack: true`")
	}
	pkg.Entries = entries
	cache.PutResult(key, pkg)
	return pkg, nil
}

func (c *collector) readDeb(ctx context.Context, r *io.SectionReader, pkg *sbom.Package) error {
	members, err := deb.LoadAr(r)
	if err != nil {
		return err
	}
	for {
		member, err := members.Next()
		if errors.Is(err, io.EOF) {
			return errors.New("it ends before its files")
		}
		if err != nil {
			return err
		}
		if err := c.count(ctx, member.Size); err != nil {
			return err
		}
		if strings.HasPrefix(member.Name, "data.tar") {
			if _, offset, size := member.Data.Outer(); offset+size > r.Size() {
				return io.ErrUnexpectedEOF
			}
			return c.walkTar(ctx, member.Data, c.addTar)
		}
		if strings.HasPrefix(member.Name, "control.tar") {
			if err := c.readControl(ctx, member.Data, pkg); err != nil {
				return err
			}
		}
	}
}

func (c *collector) readControl(ctx context.Context, r io.Reader, pkg *sbom.Package) error {
	return c.walkTar(ctx, r, func(h *tar.Header, content io.Reader) error {
		if path.Clean(h.Name) != "control" {
			return nil
		}
		var fields struct{ Package, Version, Architecture, Source string }
		err := control.Unmarshal(&fields, io.LimitReader(content, maxControl))
		*pkg = sbom.Package{Type: sbom.Deb, Name: fields.Package, Version: fields.Version, Arch: fields.Architecture, Source: fields.Source}
		return err
	})
}

// readAPK reads the signature, the control files and the data as the one tar that they form.
func (c *collector) readAPK(ctx context.Context, r io.Reader, pkg *sbom.Package) error {
	inData := false
	return c.walkTar(ctx, r, func(h *tar.Header, content io.Reader) error {
		inData = inData || !strings.HasPrefix(h.Name, ".") || strings.Contains(h.Name, "/")
		if inData {
			return c.addTar(h, content)
		}
		if h.Name != ".PKGINFO" {
			return nil
		}
		fields := map[string]string{}
		lines := bufio.NewScanner(io.LimitReader(content, maxControl))
		for lines.Scan() {
			key, value, _ := strings.Cut(lines.Text(), " = ")
			fields[key] = value
		}
		*pkg = sbom.Package{Type: sbom.APK, Name: fields["pkgname"], Version: fields["pkgver"], Arch: fields["arch"], Source: fields["origin"]}
		return lines.Err()
	})
}
