// Package pkgdb enters packages in an image's database of rpm, dpkg or apk, and
// finds what goes with the versions that they replace. It runs nothing.
package pkgdb

import (
	"context"
	"crypto"
	_ "crypto/md5" // The databases name files by these digests.
	_ "crypto/sha1"
	_ "crypto/sha256"
	_ "crypto/sha512"
	"encoding/hex"
	"maps"
	"path"
	"slices"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/unpack"
	"github.com/caasrel/caasrel/releases/sbom"
)

// Request asks to put packages on a base.
type Request struct {
	Cache *store.Store
	// Scratch is a folder for temporary files.
	Scratch  string
	Base     oci.View
	Packages []unpack.Contents
	// IsNative tells the image's architecture from another, whose package of the same name stays.
	IsNative func(arch string) bool
}

// Changes are what the image needs besides the packages' own files.
type Changes struct {
	// Files are the databases, and the removals of what only a replaced version had.
	Files []oci.File
	// Edited has the configuration files that the base has changed, and therefore keeps.
	Edited map[string]bool
}

// record is a package in a base's database.
type record struct {
	name, arch string
	// paths has all that it owns. A configuration file's value is its digest, in hex.
	paths map[string]string
	// stored is the header or the stanza, and file is where dpkg has that.
	stored []byte
	file   string
}

// database is the base's database of one kind, which may not exist yet.
type database interface {
	read(ctx context.Context) ([]record, error)
	write(ctx context.Context, kept, replaced []record, added []unpack.Contents) ([]oci.File, error)
}

// Install returns what entering the packages changes.
func Install(ctx context.Context, r Request) (Changes, error) {
	var changes Changes
	var allKept, allReplaced []record
	databases := map[string]database{sbom.RPM: &rpmDB{Request: r}, sbom.Deb: dpkgDB{r}, sbom.APK: apkDB{r}}
	for _, kind := range slices.Sorted(maps.Keys(databases)) {
		added := slices.DeleteFunc(slices.Clone(r.Packages), func(p unpack.Contents) bool { return p.Type != kind })
		if len(added) == 0 {
			continue
		}
		records, err := databases[kind].read(ctx)
		if err != nil {
			return changes, problem.New("the base's database of %s packages cannot be read: %w", kind, err).Hint("check the base image")
		}
		var kept, replaced []record
		for _, old := range records {
			if r.IsNative(old.arch) && slices.ContainsFunc(added, func(p unpack.Contents) bool { return p.Name == old.name }) {
				replaced = append(replaced, old)
			} else {
				kept = append(kept, old)
			}
		}
		files, err := databases[kind].write(ctx, kept, replaced, added)
		if err != nil {
			return changes, err
		}
		changes.Files = append(changes.Files, files...)
		allKept = append(allKept, kept...)
		allReplaced = append(allReplaced, replaced...)
	}
	var err error
	if changes.Edited, err = r.edited(ctx, allReplaced); err != nil {
		return changes, err
	}
	changes.Files = append(changes.Files, r.orphans(allKept, allReplaced, changes.Edited)...)
	return changes, nil
}

// orphans removes what the replaced versions owned, unless another package does. A file that
// the new version has is put back, and a folder goes only if it ends up empty.
func (r Request) orphans(kept, replaced []record, edited map[string]bool) (removals []oci.File) {
	if len(replaced) == 0 {
		return nil
	}
	owned := map[string]bool{}
	for _, other := range kept {
		for name := range other.paths {
			owned[r.Base.Real(name)] = true
		}
	}
	for _, p := range r.Packages {
		for _, name := range p.Ghosts {
			owned[r.Base.Real(name)] = true
		}
		for _, e := range p.Entries {
			if name := r.Base.Real("/" + e.Name); e.Dir && r.Base.IsFolder(name) {
				owned[name] = true
			}
		}
	}
	for _, old := range replaced {
		// A package lists /bin as a folder of its own where the base has a link, which must stay.
		parents := map[string]bool{}
		for name := range old.paths {
			parents[path.Dir(name)] = true
		}
		for _, name := range slices.Sorted(maps.Keys(old.paths)) {
			isLink := r.Base.Real(name+"/x") != r.Base.Real(name)+"/x"
			isSharedLink := isLink && r.Base.IsFolder(name) && (parents[name] || path.Dir(name) == "/")
			if !owned[r.Base.Real(name)] && !edited[name] && !isSharedLink {
				removals = append(removals, r.removal(name))
			}
		}
	}
	return removals
}

func (r Request) removal(name string) oci.File {
	return oci.File{Path: r.Base.Real(name), Removed: true}
}

// hashes are by the length of a digest in hex.
var hashes = map[int]crypto.Hash{32: crypto.MD5, 40: crypto.SHA1, 64: crypto.SHA256, 96: crypto.SHA384, 128: crypto.SHA512}

// edited finds the new packages' configuration files that the base has, but not as a replaced version had them.
func (r Request) edited(ctx context.Context, replaced []record) (map[string]bool, error) {
	var names []string
	for _, p := range r.Packages {
		names = append(names, p.Configs...)
	}
	contents, err := r.Base.Read(ctx, names...)
	if err != nil {
		return nil, err
	}
	edited := map[string]bool{}
	for name, content := range contents {
		edited[name] = true
		for _, old := range replaced {
			hash, known := hashes[len(old.paths[name])]
			if !known {
				continue
			}
			sum, err := digestOf(hash, content)
			if err != nil {
				return nil, err
			}
			edited[name] = hex.EncodeToString(sum) != old.paths[name]
		}
	}
	return edited, nil
}

func digestOf(hash crypto.Hash, content store.File) ([]byte, error) {
	sum := hash.New()
	err := content.CopyTo(sum)
	return sum.Sum(nil), err
}

// texts returns the content of those names that the base has.
func (r Request) texts(ctx context.Context, names ...string) (map[string]string, error) {
	contents, err := r.Base.Read(ctx, names...)
	if err != nil {
		return nil, err
	}
	texts := map[string]string{}
	for name, content := range contents {
		data, err := content.Bytes()
		if err != nil {
			return nil, err
		}
		texts[name] = string(data)
	}
	return texts, nil
}

// filesOf returns a file for each text.
func (r Request) filesOf(texts map[string]string) (files []oci.File, err error) {
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		content, err := r.Cache.PutBytes([]byte(texts[name]))
		if err != nil {
			return nil, err
		}
		files = append(files, oci.File{Path: name, Mode: 0o644, Content: content})
	}
	return files, nil
}
