package pkgdb

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/sassoftware/go-rpmutils"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/unpack"
	"github.com/caasrel/caasrel/releases/sbom"
)

const (
	sqliteName = "rpmdb.sqlite"
	// Newer distributions keep the database in sysimage, and older ones in varLib.
	sysimage = "/usr/lib/sysimage/rpm"
	varLib   = "/var/lib/rpm"
)

type rpmDB struct {
	Request
	// file is the base's database, if it has one.
	file string
}

func (db *rpmDB) find() string {
	for _, name := range []string{sqliteName, "Packages.db", "Packages"} {
		for _, dir := range []string{sysimage, varLib, "/usr/share/rpm"} {
			if file := path.Join(dir, name); db.Base.IsFile(file) {
				return file
			}
		}
	}
	return ""
}

func (db *rpmDB) read(ctx context.Context) (records []record, err error) {
	if db.file = db.find(); db.file == "" {
		return nil, nil
	}
	contents, err := db.Base.Read(ctx, db.file, db.file+"-wal")
	if err != nil || contents[db.file].Size == 0 {
		return nil, err
	}
	headers, err := db.headers(contents[db.file], contents[db.file+"-wal"])
	if err != nil {
		return nil, err
	}
	for _, stored := range headers {
		r, err := rpmRecord(stored)
		if err != nil {
			return nil, err
		}
		records = append(records, r)
	}
	return records, nil
}

// headers reads a database together with SQLite's log, which has the changes that are not yet in it.
func (db *rpmDB) headers(database, log store.File) ([][]byte, error) {
	if log.Size == 0 {
		return sbom.RPMHeaders(database.Path)
	}
	dir, err := os.MkdirTemp(db.Scratch, "rpmdb")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	file := filepath.Join(dir, sqliteName)
	if err := errors.Join(database.CopyAs(file, 0o600), log.CopyAs(file+"-wal", 0o600)); err != nil {
		return nil, err
	}
	if err := sbom.Checkpoint(file); err != nil {
		return nil, err
	}
	return sbom.RPMHeaders(file)
}

func rpmRecord(stored []byte) (record, error) {
	header, err := sbom.ParseRPMHeader(stored)
	if err != nil {
		return record{}, err
	}
	p := sbom.DescribeRPM(header)
	r := record{name: p.Name, arch: p.Arch, paths: map[string]string{}, stored: stored}
	// A package with no files lacks these tags.
	names, _ := header.GetStrings(rpmutils.BASENAMES)
	dirs, _ := header.GetStrings(rpmutils.DIRNAMES)
	indexes, _ := header.GetUint32s(rpmutils.DIRINDEXES)
	digests, _ := header.GetStrings(rpmutils.FILEDIGESTS)
	for i, name := range names {
		if i >= len(indexes) || i >= len(digests) || int(indexes[i]) >= len(dirs) {
			return r, problem.New("the header of %s does not list the same files throughout", p.Name)
		}
		r.paths[path.Join("/", dirs[indexes[i]], name)] = digests[i]
	}
	return r, nil
}

func (db *rpmDB) write(ctx context.Context, kept, replaced []record, added []unpack.Contents) (files []oci.File, err error) {
	isOlderFormat := db.file != "" && path.Base(db.file) != sqliteName
	if isOlderFormat && db.Base.IsFile("/usr/bin/rpm") {
		return nil, db.leave(ctx, replaced)
	}
	dir := db.folder(added)
	for _, name := range db.Base.Files(dir) {
		// The old log and indexes would contradict the new database.
		if isOlderFormat || name == db.file+"-wal" || name == db.file+"-shm" {
			files = append(files, db.removal(name))
		}
	}
	var headers [][]byte
	for _, other := range kept {
		headers = append(headers, other.stored)
	}
	for _, p := range added {
		headers = append(headers, p.Header)
	}
	content, err := db.Cache.Make(store.KeyOf("rpm database", store.KeyOfList(headers)), func(w io.Writer) error {
		return writeSQLite(ctx, w, db.Scratch, headers)
	})
	return append(files, oci.File{Path: path.Join(dir, sqliteName), Mode: 0o644, Content: content}), err
}

// leave is for a base whose own rpm reads Berkeley DB or ndb, and would find nothing in SQLite.
func (db *rpmDB) leave(ctx context.Context, replaced []record) error {
	if len(replaced) > 0 {
		return problem.New("the base has %s in %s, which is no SQLite database, and would still name the old version", replaced[0].name, db.file).
			Hint("take a base that has the new version, one without rpm itself, or one of EL9 or later")
	}
	progress.Notef(ctx, "warning: %s is no SQLite database, so only the SBOM lists the image's own RPMs", db.file)
	return nil
}

// folder returns where the image's rpm looks for its database.
func (db *rpmDB) folder(added []unpack.Contents) string {
	if db.file != "" {
		return path.Dir(db.file)
	}
	for _, p := range added {
		if slices.ContainsFunc(p.Entries, func(e unpack.Entry) bool { return "/"+e.Name == sysimage }) {
			return sysimage
		}
	}
	return varLib
}
