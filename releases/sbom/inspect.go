// Package sbom finds the files, Go modules and packages in images and RPMs, and
// writes and reads the SPDX documents that list them. It also writes SLSA provenance.
package sbom

import (
	"bytes"
	"crypto/sha1"
	"debug/elf"
	"encoding/hex"

	"github.com/caasrel/caasrel/internal/store"
)

// SchemaVersion is part of the key of every cache entry that holds Facts. Raise
// it when the same file should give other facts.
const SchemaVersion = 5

// File is a regular file, with what an SBOM says of it.
type File struct {
	Path string
	store.Blob
	Facts
}

// Facts are what an SBOM learns by reading a file.
type Facts struct {
	// SHA1 is there because SPDX 2 demands it of every file. A large file has none.
	SHA1    string   `json:",omitempty"`
	Modules []Module `json:",omitempty"`
	// Main is the path of a Go program's own module, which is among Modules.
	Main string `json:",omitempty"`
	// ImageArchive is set for what `docker load` takes. Images are those in it, if an RPM has it and it can be read.
	ImageArchive bool      `json:",omitempty"`
	Images       []Subject `json:",omitempty"`
	// Unread says why the file may hold modules that are not listed.
	Unread string `json:",omitempty"`
}

func (f Facts) holdsPackages() bool { return len(f.Modules) > 0 || len(f.Images) > 0 || f.ImageArchive }

// smallestBinary spares the search for modules in a file that is too small to be a Go program.
const smallestBinary = 256 << 10

func mayBeGoProgram(head []byte, size int64) bool {
	return bytes.HasPrefix(head, []byte(elf.ELFMAG)) && size >= smallestBinary
}

// largeFile is the size from which a file is not read again for its SHA-1.
const largeFile = 1 << 20

// Inspect reads a file's facts, unless the cache has them.
func Inspect(cache *store.Store, f store.File) (facts Facts, err error) {
	if f.Size < smallestBinary {
		content, err := f.Bytes()
		sum := sha1.Sum(content)
		facts.SHA1 = hex.EncodeToString(sum[:])
		if err == nil && mayBeTar(content) {
			err = facts.readTar(cache, bytes.NewReader(content))
		}
		return facts, err
	}
	key := factsKey(f.Digest)
	if cache.GetResult(key, &facts) {
		return facts, nil
	}
	if f, err = f.OnDisk(); err != nil {
		return facts, err
	}
	facts.readProgram(f.Path)
	if mayBeTar(f.Head(tarHead)) {
		content, err := f.Open()
		if err != nil {
			return facts, err
		}
		defer content.Close()
		if err := facts.readTar(cache, content); err != nil {
			return facts, err
		}
	}
	if f.Size < largeFile {
		facts.SHA1, err = sha1Of(f)
	} else {
		err = f.Unchanged()
	}
	if err == nil {
		cache.PutResult(key, facts)
	}
	return facts, err
}

func sha1Of(f store.File) (string, error) {
	sum := sha1.New()
	err := f.CopyTo(sum)
	return hex.EncodeToString(sum.Sum(nil)), err
}
