package rpmfile

import (
	"cmp"
	"encoding/binary"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/spec"
)

// rpm's limits: it reads no header or list that is larger, and unpacks no longer name.
const (
	maxHeaderSize = 256<<20 - 1
	maxListLength = 1<<20 - 1
	// rpm unpacks a file under its name plus nine characters, and Linux allows 255.
	maxFileName = 246
)

// checkReadable refuses what rpm would misread, or could not unpack.
func (pkg Package) checkReadable() error {
	for _, name := range slices.Sorted(maps.Keys(pkg.Tags)) {
		if err := refuseNUL(pkg.Tags[name].Pos, "the tag "+name, pkg.Tags[name].Text); err != nil {
			return err
		}
	}
	for _, d := range slices.Concat(pkg.Dependencies, pkg.Generated) {
		if err := refuseNUL(pkg.Pos, "a dependency", d.Name, d.Version); err != nil {
			return err
		}
	}
	for _, entry := range pkg.Changelog {
		if err := refuseNUL(pkg.Pos, "the changelog", entry.Author, entry.Text); err != nil {
			return err
		}
	}
	return cmp.Or(refuseNUL(pkg.Pos, "the description", pkg.Description), pkg.checkScripts(), pkg.checkFiles())
}

// refuseNUL is needed because a NUL ends a text in a header, and so shifts all that follows it.
func refuseNUL(at problem.Pos, what string, texts ...string) error {
	for _, text := range texts {
		if before, _, found := strings.Cut(text, "\x00"); found {
			return at.Errorf("%s has a NUL byte after %q, and an RPM cannot hold one", what, before[max(0, len(before)-40):]).Hint("remove the byte")
		}
	}
	return nil
}

func (pkg Package) checkScripts() error {
	var scripts []*spec.Script
	for _, name := range slices.Sorted(maps.Keys(pkg.Scriptlets)) {
		scripts = append(scripts, pkg.Scriptlets[name])
	}
	for _, t := range pkg.Triggers {
		scripts = append(scripts, &t.Script)
	}
	for _, s := range scripts {
		if err := refuseNUL(s.Pos, "the scriptlet", append([]string{scriptBody(s)}, s.Interpreter...)...); err != nil {
			return err
		}
	}
	return nil
}

func (pkg Package) checkFiles() error {
	at := pkg.Pos
	if pkg.Files != nil {
		at = pkg.Files.Pos
	}
	for i, f := range pkg.Contents {
		if err := refuseNUL(at, "the list of files", f.Path, f.User, f.Group, f.Link, f.Caps, f.Lang); err != nil {
			return err
		}
		if i > 0 && f.Path == pkg.Contents[i-1].Path {
			return at.Errorf("two files of %s would have the path %s", pkg.Name, f.Path).Hint("%%exclude one, or correct RemovePathPostfixes")
		}
		// rpm makes a folder under its own name, and no ghost at all.
		if len(path.Base(f.Path)) > maxFileName && !f.Is(TypeDir) && f.Flags&Ghost == 0 {
			return at.Errorf("rpm cannot install %.80s...: the limit is %d bytes for a name", f.Path, maxFileName).Hint("shorten it")
		}
	}
	return nil
}

// checkHeader refuses a header that is beyond rpm's limits.
func (pkg Package) checkHeader(header []byte) error {
	const entrySize, countAt = 16, 12
	const hint = "split it into subpackages"
	if len(header) > maxHeaderSize {
		return pkg.Pos.Errorf("the header of %s reaches rpm's limit of 256 MiB", pkg.Name).Hint(hint)
	}
	for i := range int(binary.BigEndian.Uint32(header[8:])) {
		if binary.BigEndian.Uint32(header[entrySize*(i+1)+countAt:]) > maxListLength {
			return pkg.Pos.Errorf("%s goes past rpm's limit of %d files, or dependencies of one kind", pkg.Name, maxListLength).Hint(hint)
		}
	}
	return nil
}
