package pkgdb

import (
	"context"
	"crypto"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/pipeline/internal/pack/unpack"
)

// apkWorld lists what was asked for. apk's next run removes any other package.
const apkWorld = "/etc/apk/world"

type apkDB struct{ Request }

func (db apkDB) file() string {
	if merged := "/usr/lib/apk/db/installed"; db.Base.IsFile(merged) {
		return merged
	}
	return "/lib/apk/db/installed"
}

func (db apkDB) read(ctx context.Context) (records []record, err error) {
	texts, err := db.texts(ctx, db.file())
	for _, stanza := range stanzas(texts[db.file()]) {
		r := record{paths: map[string]string{}, stored: []byte(stanza)}
		var dir, file string
		for line := range strings.Lines(stanza) {
			switch key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ":"); key {
			case "P":
				r.name = value
			case "A":
				r.arch = value
			case "F":
				dir = value
				r.paths[path.Join("/", dir)] = ""
			case "R":
				file = path.Join("/", dir, value)
				r.paths[file] = ""
			case "Z":
				sum, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(value, "Q1")) // With no digest, it counts as edited.
				r.paths[file] = hex.EncodeToString(sum)
			}
		}
		delete(r.paths, "")
		records = append(records, r)
	}
	return records, err
}

func (db apkDB) write(ctx context.Context, kept, _ []record, added []unpack.Contents) ([]oci.File, error) {
	texts, err := db.texts(ctx, apkWorld)
	if err != nil {
		return nil, err
	}
	var installed strings.Builder
	for _, other := range kept {
		fmt.Fprintf(&installed, "%s\n", other.stored)
	}
	world := strings.Fields(texts[apkWorld])
	for _, p := range added {
		if err := describeAPK(&installed, p); err != nil {
			return nil, err
		}
		world = slices.DeleteFunc(world, func(wish string) bool { return wish[:strings.IndexAny(wish+"=", "=<>~@")] == p.Name })
		world = append(world, p.Name)
	}
	slices.Sort(world)
	return db.filesOf(map[string]string{db.file(): installed.String(), apkWorld: strings.Join(world, "\n") + "\n"})
}

// apkFields pairs the database's letters with the names in .PKGINFO.
var apkFields = [][2]string{
	{"P", "pkgname"}, {"V", "pkgver"}, {"A", "arch"}, {"I", "size"}, {"T", "pkgdesc"}, {"U", "url"}, {"L", "license"},
	{"o", "origin"}, {"m", "maintainer"}, {"t", "builddate"}, {"c", "commit"}, {"k", "provider_priority"},
	{"D", "depend"}, {"p", "provides"}, {"i", "install_if"}, {"r", "replaces"},
}

func describeAPK(w *strings.Builder, p unpack.Contents) error {
	fmt.Fprintf(w, "C:Q1%s\n", base64.StdEncoding.EncodeToString(p.Checksum))
	for _, names := range apkFields {
		if value := unpack.APKField(p.Header, names[1]); value != "" {
			fmt.Fprintf(w, "%s:%s\n", names[0], value)
		}
	}
	// A file's line belongs to the folder's line before it.
	folders := map[string][]unpack.Entry{}
	for _, e := range unpack.Flatten(p.Entries) {
		if e.Dir {
			folders[e.Name] = slices.Insert(folders[e.Name], 0, e)
		} else {
			dir := strings.TrimPrefix(path.Dir("/"+e.Name), "/")
			folders[dir] = append(folders[dir], e)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(folders)) {
		fmt.Fprintf(w, "F:%s\n", dir)
		for _, e := range folders[dir] {
			if err := describeAPKEntry(w, e); err != nil {
				return err
			}
		}
	}
	w.WriteString("\n")
	return nil
}

func describeAPKEntry(w *strings.Builder, e unpack.Entry) error {
	if e.Dir {
		fmt.Fprintf(w, "M:%d:%d:%o\n", e.UID, e.GID, e.Mode)
		return nil
	}
	sum := crypto.SHA1.New()
	sum.Write([]byte(e.Link))
	if e.IsRegular() {
		if err := e.Content.CopyTo(sum); err != nil {
			return err
		}
	}
	fmt.Fprintf(w, "R:%s\na:%d:%d:%o\nZ:Q1%s\n", path.Base(e.Name), e.UID, e.GID, e.Mode, base64.StdEncoding.EncodeToString(sum.Sum(nil)))
	return nil
}
