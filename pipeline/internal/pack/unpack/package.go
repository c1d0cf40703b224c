package unpack

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"

	"pault.ag/go/debian/control"
	"pault.ag/go/debian/deb"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/sbom"
)

// maxControl bounds each file in which a package describes itself.
const maxControl = 32 << 20

// Contents are what a package says of itself, and its files.
type Contents struct {
	sbom.Package
	Entries []Entry
	// Header is an RPM's header as a database stores it, a deb's control file, or an apk's .PKGINFO.
	Header []byte
	// Control has a deb's scripts and the other files that dpkg keeps beside its database.
	Control []Entry `json:",omitempty"`
	// Checksum is the SHA-1 of an apk's control files, by which apk knows it.
	Checksum []byte `json:",omitempty"`
	// Configs are the absolute paths of the files that give way to an edited one, and
	// Ghosts of those that an RPM owns and does not bring.
	Configs, Ghosts []string `json:",omitempty"`
}

// plainName is the form of a deb's name, which becomes part of paths in dpkg's database.
var plainName = regexp.MustCompile(`^[^\s/:.][^\s/:]*$`)

// Package reads an .rpm, a .deb or an .apk, which it tells apart by their content. name is for errors.
func Package(ctx context.Context, cache *store.Store, name string, file store.File) (Contents, error) {
	var cached Contents
	key := store.KeyOf("package with header", file.Digest)
	if cache.GetResult(key, &cached) && Restore(cache, cached.Entries) && Restore(cache, cached.Control) {
		return cached, nil
	}
	var pkg Contents
	c := newCollector(cache, file)
	c.isPackage = true
	entries, err := c.read(file, func(r *io.SectionReader) error {
		switch head := string(file.Head(8)); {
		case head == "!<arch>\n":
			return c.readDeb(ctx, r, &pkg)
		case strings.HasPrefix(head, "\xed\xab\xee\xdb"):
			return c.readRPM(ctx, r, &pkg)
		case strings.HasPrefix(head, "\x1f\x8b"):
			return c.readAPK(ctx, r, &pkg)
		}
		return errors.New("it is no package of a known kind")
	})
	if err == nil && (pkg.Name == "" || pkg.Version == "" || pkg.Arch == "" || pkg.Type == sbom.Deb && !plainName.MatchString(pkg.Name)) {
		err = errors.New("it lacks a package's name, version or architecture")
	}
	if err != nil {
		return pkg, explain(name, err, "give a whole .rpm, .deb or .apk of version 2; an archive goes under `files`, with `unpack: true`")
	}
	pkg.Entries = entries
	cache.PutResult(key, pkg)
	return pkg, nil
}

func (c *collector) readDeb(ctx context.Context, r *io.SectionReader, pkg *Contents) error {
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

func (c *collector) readControl(ctx context.Context, r io.Reader, pkg *Contents) error {
	return c.walkTar(ctx, r, func(h *tar.Header, content io.Reader) (err error) {
		name := path.Clean(h.Name)
		if h.Typeflag != tar.TypeReg || name == "md5sums" || name == "list" || strings.ContainsAny(name, "/.") {
			return nil // The database gets lists of what was really unpacked.
		}
		if name == "control" {
			return pkg.readFields(h, content)
		}
		data, err := readDescription(h, content)
		if err != nil {
			return err
		}
		if name == "conffiles" {
			for line := range strings.Lines(string(data)) {
				pkg.Configs = append(pkg.Configs, strings.TrimSpace(line))
			}
		}
		kept, err := c.cache.PutBytes(data)
		pkg.Control = append(pkg.Control, Entry{Name: name, Mode: h.Mode & 0o755, Content: kept})
		return err
	})
}

func (pkg *Contents) readFields(h *tar.Header, content io.Reader) (err error) {
	if pkg.Header, err = readDescription(h, content); err != nil {
		return err
	}
	var fields struct{ Package, Version, Architecture, Source string }
	err = control.Unmarshal(&fields, bytes.NewReader(pkg.Header))
	pkg.Package = sbom.Package{Type: sbom.Deb, Name: fields.Package, Version: fields.Version, Arch: fields.Architecture, Source: fields.Source}
	return err
}

func readDescription(h *tar.Header, content io.Reader) ([]byte, error) {
	if h.Size > maxControl {
		return nil, fmt.Errorf("its %s is larger than the limit of %d MiB", path.Clean(h.Name), maxControl>>20)
	}
	return io.ReadAll(content)
}

// keepOwnersAndXattrs takes what dpkg and apk apply, and an archive loses.
func (e *Entry) keepOwnersAndXattrs(h *tar.Header) {
	if e.User = h.Uname; e.User == "root" {
		e.User, e.UID = "", 0
	}
	if e.Group = h.Gname; e.Group == "root" {
		e.Group, e.GID = "", 0
	}
	for key, value := range h.PAXRecords {
		name, isXattr := strings.CutPrefix(key, oci.XattrPrefix)
		// An SELinux label belongs to the machine that packed the file.
		if !isXattr || name == "security.capability" || name == "security.selinux" {
			continue
		}
		if e.Xattrs == nil {
			e.Xattrs = map[string][]byte{}
		}
		e.Xattrs[name] = []byte(value)
	}
}
