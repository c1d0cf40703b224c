// Package rpmfile packs files into an RPM. rpmpack writes the headers, and the
// payload is streamed past it, so that no file is ever held in memory.
package rpmfile

import (
	"context"
	"io"
	"math"
	"strings"
	"time"

	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/spec"
)

// MaxSize bounds a package's content: rpmpack's sizes have 32 bits.
const MaxSize = math.MaxUint32 - 1

// The bits of File.Flags.
const (
	Config    uint32 = 1 << 0
	Doc       uint32 = 1 << 1
	MissingOK uint32 = 1 << 3
	NoReplace uint32 = 1 << 4
	SpecFile  uint32 = 1 << 5
	Ghost     uint32 = 1 << 6
	License   uint32 = 1 << 7
	Readme    uint32 = 1 << 8
	Artifact  uint32 = 1 << 12
)

// The types in File.Mode.
const (
	TypeMask    uint16 = 0o170000
	TypePipe    uint16 = 0o010000
	TypeDir     uint16 = 0o040000
	TypeRegular uint16 = 0o100000
	TypeLink    uint16 = 0o120000
)

// Package is everything that goes into one RPM.
type Package struct {
	*spec.Package
	// SourceRPM is empty in a source RPM itself. Its paths have no folder.
	Arch, SourceRPM string
	// Generated are dependencies beyond those in the spec.
	Generated []spec.Dependency
	// Contents are sorted by path.
	Contents  []*File
	Changelog []spec.ChangelogEntry
	Time      time.Time
	Codec     compress.Codec
	// BuildHost is localhost if it is empty.
	BuildHost string
	// NoSource and NoPatch have the numbers of the files that a source RPM leaves out.
	NoSource, NoPatch []uint32
}

// File is one path of a package.
type File struct {
	Path, User, Group string
	Link, Caps, Lang  string
	// Content is set for a regular file that is no ghost.
	Content store.File
	Size    int64
	// Inode is the same for hard links of each other, and 0 for any other file.
	Inode         uint64
	Flags, Verify uint32
	Mode          uint16
}

// Is reports whether the file has that type.
func (f *File) Is(kind uint16) bool { return f.Mode&TypeMask == kind }

// Packed is an RPM in the cache, in chunks and not yet signed.
type Packed struct {
	Name, Version, Release, Arch string
	Header                       store.Blob
	Payload                      Payload
	// Source is set for a source RPM. Its Arch is noarch if it serves every architecture.
	Source bool `json:",omitempty"`
	// Withholds is set for a source RPM that leaves a source out.
	Withholds bool `json:",omitempty"`
}

// SourceKind returns what stands before .rpm in a source RPM's name.
func SourceKind(withholds bool) string {
	if withholds {
		return "nosrc"
	}
	return "src"
}

// FileName returns NAME-VERSION-RELEASE.ARCH.rpm, or a source RPM's NAME-VERSION-RELEASE[.ARCH].src.rpm.
func (p Packed) FileName() string {
	kind := p.Arch
	if p.Source {
		kind = strings.TrimPrefix(p.Arch+"."+SourceKind(p.Withholds), "noarch.")
	}
	return p.Name + "-" + p.Version + "-" + p.Release + "." + kind + ".rpm"
}

// Intact reports whether all chunks are in the cache.
func (p Packed) Intact(cache *store.Store) bool {
	_, ok := cache.Get(p.Header.Digest)
	for _, chunk := range p.Payload.Chunks {
		_, has := cache.Get(chunk.Digest)
		ok = ok && has
	}
	return ok
}

// Pack compresses a package into the cache.
func Pack(ctx context.Context, cache *store.Store, pkg Package) (Packed, error) {
	packed := Packed{Name: pkg.Name, Version: pkg.Tag("version"), Release: pkg.Tag("release"), Arch: pkg.Arch, Source: pkg.isSource()}
	packed.Withholds = len(pkg.NoSource)+len(pkg.NoPatch) > 0
	err := pkg.checkReadable()
	if err != nil {
		return packed, err
	}
	packed.Payload, err = packPayload(ctx, cache, pkg)
	if err != nil {
		return packed, err
	}
	if packed.Payload.span().Raw > MaxSize {
		return packed, TooLarge(pkg.Pos, pkg.Name)
	}
	digester := store.NewDigester()
	if err := packed.Payload.writeTo(cache, digester); err != nil {
		return packed, err
	}
	packed.Payload.Whole = digester.Blob()
	header, err := mainHeader(pkg, packed.Payload.Whole.Digest)
	if err != nil {
		return packed, err
	}
	if err := pkg.checkHeader(header); err != nil {
		return packed, err
	}
	if int64(len(header))+packed.Payload.Whole.Size > MaxSize {
		return packed, TooLarge(pkg.Pos, pkg.Name)
	}
	kept, err := cache.PutBytes(header)
	packed.Header = kept.Blob
	return packed, err
}

// TooLarge is the refusal of content beyond MaxSize.
func TooLarge(at problem.Pos, what string) error {
	return at.Errorf("%s reaches the limit of 4 GiB for an RPM", what).Hint("split it into subpackages, or ship it in an image")
}

// writeHeaders writes all that precedes the payload, signed if signer is not nil.
func (p Packed) writeHeaders(cache *store.Store, w io.Writer, signer Signer) error {
	kept, _ := cache.Get(p.Header.Digest)
	header, err := kept.Bytes()
	if err != nil || store.Digest(header) != p.Header.Digest {
		return damaged(cache, p.Header.Digest)
	}
	front, err := body{
		name: p.Name, version: p.Version, release: p.Release, source: p.Source, header: header,
		payload:    func(w io.Writer) error { return p.Payload.writeTo(cache, w) },
		packedSize: p.Payload.Whole.Size, rawSize: p.Payload.span().Raw,
	}.front(signer)
	if err != nil {
		return err
	}
	if _, err := w.Write(front); err != nil {
		return err
	}
	_, err = w.Write(header)
	return err
}

func damaged(cache *store.Store, digest string) error {
	cache.Evict(digest)
	return problem.New("the cache entry %s was damaged, and has been dropped", digest).Hint("run the command again")
}
