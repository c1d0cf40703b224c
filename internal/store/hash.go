package store

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
)

// stamp changes whenever a file does: a program can restore the modification
// time, but not the change time.
type stamp struct {
	Device, Inode     uint64
	Size              int64
	Modified, Changed int64
}

func stampOf(info fs.FileInfo) stamp {
	sys := info.Sys().(*syscall.Stat_t)
	return stamp{sys.Dev, sys.Ino, info.Size(), info.ModTime().UnixNano(), sys.Ctim.Nano()}
}

// settled reports whether a later write would get a later change time. Clocks
// of file systems tick every few milliseconds, or only every second or two.
func (s stamp) settled(now time.Time) bool {
	tick := 20 * time.Millisecond
	if s.Changed%int64(time.Millisecond) == 0 {
		tick = 2 * time.Second
	}
	return now.Sub(time.Unix(0, s.Changed)) > tick
}

// worthStamping is the size from which a look-up is cheaper than hashing.
const worthStamping = 256 << 10

// Hash returns a file with its digest, and reads it only if it may have changed.
func (s *Store) Hash(ctx context.Context, path string) (File, error) {
	return s.hash(ctx, path, hashFile)
}

// hasher reads the file that info describes.
type hasher func(ctx context.Context, path string, info fs.FileInfo) (File, error)

func (s *Store) hash(ctx context.Context, path string, read hasher) (File, error) {
	now := time.Now()
	info, err := os.Stat(path)
	if err != nil {
		return File{}, err
	}
	stamp := stampOf(info)
	if f, ok := s.seen.find(stamp); ok {
		f.Path = path
		return f, nil
	}
	large := info.Size() >= worthStamping
	var known Blob
	if large && s.GetResult(KeyOf("stamp", stamp), &known) {
		return File{Blob: known, Path: path, state: &state{stamp: stamp}}, nil
	}
	f, err := read(ctx, path, info)
	if err != nil || !stamp.settled(now) {
		return f, err
	}
	s.seen.add(f)
	if large {
		s.PutResult(KeyOf("stamp", stamp), f.Blob)
	}
	return f, nil
}

// seenFiles has the files that were hashed in this run.
type seenFiles struct {
	mu      sync.Mutex
	byInode map[[2]uint64]seenFile
}

type seenFile struct {
	digest string
	state  *state
}

func (s *seenFiles) find(stamp stamp) (File, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen, ok := s.byInode[[2]uint64{stamp.Device, stamp.Inode}]
	if !ok || seen.state.stamp != stamp {
		return File{}, false
	}
	return File{Blob: Blob{seen.digest, stamp.Size}, state: seen.state}, true
}

func (s *seenFiles) add(f File) {
	stamp := f.state.stamp
	if f.Size != stamp.Size { // As in /proc, where files change and their stamps do not.
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byInode == nil {
		s.byInode = map[[2]uint64]seenFile{}
	}
	s.byInode[[2]uint64{stamp.Device, stamp.Inode}] = seenFile{f.Digest, f.state}
}

// HashOnce is Hash with no cache entry, for a file that will not be seen again.
func HashOnce(ctx context.Context, path string) (File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return File{}, err
	}
	return hashFile(ctx, path, info)
}

// hashFile fails if the file changes while it is read.
func hashFile(ctx context.Context, path string, info fs.FileInfo) (File, error) {
	return hashContent(ctx, path, info, &state{stamp: stampOf(info)})
}

// hashBlob lets another writer of the same blob replace the file meanwhile. The caller compares the digest.
func hashBlob(ctx context.Context, path string, info fs.FileInfo) (File, error) {
	return hashContent(ctx, path, info, &state{stamp: stampOf(info), byDigest: true})
}

func hashContent(ctx context.Context, path string, info fs.FileInfo, known *state) (File, error) {
	if !info.Mode().IsRegular() {
		return File{}, problem.In(path, "is no regular file").Hint("name a file")
	}
	f := File{Blob: Blob{Size: info.Size()}, Path: path, state: known}
	progress.Expect(ctx, f.Size)
	digester := NewDigester()
	var held strings.Builder
	writers := []io.Writer{digester, progress.Meter{Ctx: ctx}}
	if f.Size < worthHolding && heldBytes.Add(f.Size) <= maxHeld {
		writers = append(writers, &held)
	}
	err := f.CopyTo(io.MultiWriter(writers...))
	f.Blob = digester.Blob()
	f.state.held = held.String()
	return f, cmp.Or(err, context.Cause(ctx))
}

// Written caches the digest of a file that this process has just written, so that nobody hashes it again.
func (s *Store) Written(path string, content Blob) (File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return File{}, err
	}
	f := File{Blob: content, Path: path, state: &state{stamp: stampOf(info), byDigest: true}}
	if content.Size >= worthStamping {
		s.PutResult(KeyOf("stamp", f.state.stamp), content)
	}
	return f, nil
}
