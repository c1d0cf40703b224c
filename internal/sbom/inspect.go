// Package sbom finds the files, Go modules and packages in images and RPMs, and
// writes and reads the SPDX documents that list them. It also writes SLSA provenance.
package sbom

import (
	"crypto/sha1"
	"encoding/hex"

	"github.com/caasrel/caasrel/internal/store"
)

// Edition is part of the key of whatever is remembered with Facts in it. Raise
// it when the same file should give other facts.
const Edition = 2

// File is a regular file, with what an SBOM says of it.
type File struct {
	Path string
	store.Blob
	Facts
}

// Facts are what a file's content shows.
type Facts struct {
	// SHA1 is there because SPDX 2 demands it of every file.
	SHA1    string
	Modules []Module `json:",omitempty"`
	// Main is the path of a Go program's own module, which is among Modules.
	Main string `json:",omitempty"`
}

// smallestBinary is a size below which no Go program lies.
const smallestBinary = 256 << 10

// Inspect reads a file's facts, unless the cache has them.
func Inspect(cache *store.Store, f store.File) (Facts, error) {
	var facts Facts
	key := store.KeyOf("facts", Edition, f.Digest)
	large := f.Size >= smallestBinary
	if large {
		if cache.Recall(key, &facts) {
			return facts, nil
		}
		facts.readProgram(f.Path)
	}
	sum := sha1.New()
	if err := f.CopyTo(sum); err != nil {
		return facts, err
	}
	facts.SHA1 = hex.EncodeToString(sum.Sum(nil))
	if large {
		cache.Remember(key, facts)
	}
	return facts, nil
}
