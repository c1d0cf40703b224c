package rpmfile

import (
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"path"

	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/rpmchunk"
)

// Payload is the compressed cpio archive, as runs of blocks.
type Payload struct {
	Codec  compress.Codec
	Chunks []Chunk `json:"Pieces"`
	Whole  store.Blob
}

// Chunk is one run of compressed blocks.
type Chunk struct {
	store.Blob
	Span compress.Span
	// Check is a CRC-32 of the compressed bytes: cheap enough to verify on every use.
	Check uint32
}

func (p Chunk) writeTo(cache *store.Store, w io.Writer) error {
	kept, found := cache.Get(p.Digest)
	if !found {
		return damaged(cache, p.Digest)
	}
	check := crc32.NewIEEE()
	if err := kept.CopyTo(io.MultiWriter(w, check)); err != nil {
		return err
	}
	if check.Sum32() != p.Check {
		return damaged(cache, p.Digest)
	}
	return nil
}

func (p Payload) span() (all compress.Span) {
	for _, chunk := range p.Chunks {
		all = all.Then(chunk.Span)
	}
	return all
}

func (p Payload) writeTo(cache *store.Store, w io.Writer) error {
	if _, err := w.Write(p.Codec.Header()); err != nil {
		return err
	}
	for _, chunk := range p.Chunks {
		if err := chunk.writeTo(cache, w); err != nil {
			return err
		}
	}
	_, err := w.Write(p.Codec.Trailer(p.span()))
	return err
}

// member is one entry of the archive.
type member struct {
	*File
	inode, links int
	// size is 0 for a hard link whose content a later member holds.
	size int64
}

// linkSets groups the indexes of files that are hard links of each other.
func linkSets(files []*File) map[uint64][]int {
	sets := map[uint64][]int{}
	for i, f := range files {
		if f.Inode != 0 && f.Flags&Ghost == 0 {
			sets[f.Inode] = append(sets[f.Inode], i)
		}
	}
	return sets
}

// members puts hard links last and together, which is how rpm expects them.
func members(files []*File) []member {
	var plain, linked []member
	sets := linkSets(files)
	for i, f := range files {
		switch set := sets[f.Inode]; {
		case f.Flags&Ghost != 0:
		case len(set) < 2:
			plain = append(plain, member{f, i + 1, 1, f.Size})
		case set[0] == i:
			for _, j := range set {
				linked = append(linked, member{files[j], i + 1, len(set), 0})
			}
			linked[len(linked)-1].size = f.Size
		}
	}
	return append(plain, linked...)
}

func padding(n int64) []byte { return make([]byte, -n&3) }

func cpioHeader(w io.Writer, name string, inode int, mode uint16, links int, mtime, size int64) error {
	_, err := fmt.Fprintf(w, "070701%08x%08x%08x%08x%08x%08x%08x%032x%08x%08x%s\x00%s",
		inode, mode, 0, 0, links, mtime, size, 0, len(name)+1, 0, name, padding(int64(110+len(name)+1)))
	return err
}

// run is a stretch of the archive that is compressed as one chunk.
type run struct {
	// remoteKey is set if the chunk is one file's content, and so worth caching.
	remoteKey store.RemoteKey
	write     func(io.Writer) error
}

// cut splits the archive around the content of each large file.
func cut(pkg Package) []run {
	var runs []run
	all := members(pkg.Contents)
	start := 0
	owed := int64(0)
	// between writes members up to a large one's header, or else to the trailer.
	between := func(list []member, owed int64, last bool) run {
		return run{write: func(w io.Writer) error {
			_, err := w.Write(padding(owed))
			for i := 0; err == nil && i < len(list); i++ {
				err = list[i].write(w, pkg.Time.Unix())
			}
			if err == nil && last {
				err = cpioHeader(w, "TRAILER!!!", 0, 0, 1, 0, 0)
			}
			return err
		}}
	}
	for i, m := range all {
		if m.size >= rpmchunk.LargeFile {
			runs = append(runs, between(all[start:i+1], owed, false),
				run{chunkKey(m.Content.Blob, pkg.Codec), m.Content.CopyTo})
			start = i + 1
			owed = m.size
		}
	}
	return append(runs, between(all[start:], owed, true))
}

// write writes a member, but of a large one only the header.
func (m member) write(w io.Writer, mtime int64) error {
	name := m.Path
	if path.IsAbs(name) {
		name = "." + name
	}
	err := cpioHeader(w, name, m.inode, m.Mode, m.links, mtime, m.size)
	switch {
	case err != nil || m.size == 0 || m.size >= rpmchunk.LargeFile:
		return err
	case m.Is(TypeLink):
		_, err = io.WriteString(w, m.Link)
	default:
		err = m.Content.CopyTo(w)
	}
	if err == nil {
		_, err = w.Write(padding(m.size))
	}
	return err
}

func packPayload(ctx context.Context, cache *store.Store, pkg Package) (Payload, error) {
	for _, f := range pkg.Contents {
		progress.Expect(ctx, f.Size)
	}
	runs := cut(pkg)
	payload := Payload{Codec: pkg.Codec, Chunks: make([]Chunk, len(runs))}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for i, r := range runs {
		group.Go(func() error {
			chunk := &payload.Chunks[i]
			if r.remoteKey.Key != "" && findChunk(ctx, cache, r.remoteKey, chunk) {
				return nil
			}
			check := crc32.NewIEEE()
			kept, err := cache.Put(func(w io.Writer) (err error) {
				chunk.Span, err = pkg.Codec.Blocks(ctx, io.MultiWriter(w, check), r.write)
				return err
			})
			chunk.Blob = kept.Blob
			chunk.Check = check.Sum32()
			if err == nil && r.remoteKey.Key != "" {
				keepChunk(cache, r.remoteKey, *chunk)
			}
			return err
		})
	}
	return payload, group.Wait()
}
