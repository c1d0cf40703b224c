// Package store is the cache: content kept by digest, results kept by the key
// of what made them, and the digests of files that have not changed.
package store

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/safefile"
)

// Store is safe for many goroutines and processes.
type Store struct {
	// Remote is asked for what this cache lacks. Set it before the first use.
	Remote Remote
	// dirs are searched for blobs in order, and the first takes all writes.
	dirs []string
	// trusted are those of dirs whose results and stamps are believed.
	trusted []string
	seen    seenFiles
	used    usedEntries
}

// Open uses the cache in dir. New entries go to scratch instead if dir cannot
// be written or made private, or if fresh is set. Fresh also ignores all earlier results.
func Open(ctx context.Context, dir, scratch string, fresh bool) *Store {
	both := []string{filepath.Join(scratch, "cache"), dir}
	if fresh {
		for _, kind := range kinds {
			_ = makePrivate(filepath.Join(dir, kind)) // This run writes nothing there.
		}
		return &Store{Remote: NoRemote{}, dirs: both, trusted: both[:1]}
	}
	for _, kind := range kinds {
		if err := prepare(filepath.Join(dir, kind)); err != nil {
			progress.Notef(ctx, "warning: %v; this run's results will not be kept", err)
			return &Store{Remote: NoRemote{}, dirs: both, trusted: both}
		}
	}
	safefile.Sweep(filepath.Join(dir, blobs))
	return &Store{Remote: NoRemote{}, dirs: both[1:], trusted: both[1:]}
}

// prepare makes a folder of the cache, and fails unless it is private and can be written.
func prepare(folder string) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return safefile.Explain(folder, err)
	}
	if err := makePrivate(folder); err != nil {
		return problem.In(folder, "cannot be closed to other users: %w", errors.Unwrap(err)).Hint("set CAASREL_CACHE to a folder of your own")
	}
	probe, err := safefile.Begin(folder)
	if err != nil {
		return err
	}
	probe.Discard()
	return nil
}

// makePrivate closes a folder to other users, because a result may hold a secret.
// The entries keep ordinary modes, so a copy of one is an ordinary file.
func makePrivate(folder string) error {
	info, err := os.Stat(folder)
	if err != nil || info.Mode().Perm()&0o077 == 0 {
		return err
	}
	return os.Chmod(folder, info.Mode().Perm()&0o700)
}

// The folders of a cache.
const (
	blobs   = "blobs"
	results = "results"
)

var kinds = []string{blobs, results}

// Blob identifies content. Digest is "sha256:" and hex digits.
type Blob struct {
	Digest string `json:"digest"`
	Size   int64  `json:"size"`
}

// Hex returns a digest without its algorithm.
func Hex(digest string) string { return strings.TrimPrefix(digest, "sha256:") }

// Digest returns the digest of data.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return formatDigest(sum[:])
}

// formatDigest allocates only once, because it runs for every file.
func formatDigest(sum []byte) string {
	text := make([]byte, 0, len("sha256:")+2*sha256.Size)
	return string(hex.AppendEncode(append(text, "sha256:"...), sum))
}

// Digester is a writer that hashes and counts its input.
type Digester struct {
	hash hash.Hash
	size int64
}

// NewDigester returns an empty Digester.
func NewDigester() *Digester { return &Digester{hash: sha256.New()} }

func (d *Digester) Write(p []byte) (int, error) {
	d.size += int64(len(p))
	return d.hash.Write(p)
}

// Blob returns the digest and size of what was written so far.
func (d *Digester) Blob() Blob { return Blob{formatDigest(d.hash.Sum(nil)), d.size} }

// Put stores what fill writes.
func (s *Store) Put(fill func(io.Writer) error) (File, error) {
	dir := filepath.Join(s.dirs[0], blobs)
	pending, err := safefile.Begin(dir)
	if err != nil {
		return File{}, err
	}
	defer pending.Discard()
	digester := NewDigester()
	w := bufio.NewWriterSize(io.MultiWriter(pending, digester), 32<<10)
	err = fill(w)
	if err := w.Flush(); err != nil { // A bufio.Writer keeps its first error.
		return File{}, safefile.Explain(dir, err)
	}
	if err != nil {
		return File{}, err
	}
	blob := digester.Blob()
	s.used.add(blobEntry(blob.Digest), false)
	path := filepath.Join(dir, Hex(blob.Digest))
	// Another process may be reading or running an intact copy, so leave that alone.
	if existing, ok := s.verified(path, blob.Digest); ok {
		return existing, nil
	}
	// Executable, because the checks ask shipped programs for their flags.
	if err := pending.Commit(path, 0o755); err != nil {
		return File{}, err
	}
	return s.Written(path, blob)
}

// PutBytes stores data.
func (s *Store) PutBytes(data []byte) (File, error) {
	if f, ok := s.Get(Digest(data)); ok {
		return f, nil
	}
	return s.Put(func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Get finds a blob. One that was damaged counts as missing.
func (s *Store) Get(digest string) (File, bool) {
	for _, dir := range s.dirs {
		if f, ok := s.verified(filepath.Join(dir, blobs, filepath.Base(Hex(digest))), digest); ok {
			s.used.add(blobEntry(digest), false)
			return f, true
		}
	}
	return File{}, false
}

func (s *Store) verified(path, digest string) (File, bool) {
	f, err := s.hash(context.Background(), path, hashBlob)
	if err != nil || f.Digest != digest {
		return File{}, false
	}
	f.state = &state{byDigest: true, held: f.held()}
	return f, true
}

// Evict drops a blob that proved to be damaged.
func (s *Store) Evict(digest string) {
	_ = os.Remove(filepath.Join(s.dirs[0], blobs, filepath.Base(Hex(digest))))
}

// ErrMismatch is in the chain of an error about content that is not what its digest says.
var ErrMismatch = errors.New("does not match its digest")

// CopyVerified copies content, and fails unless it is the wanted one.
func CopyVerified(w io.Writer, content io.Reader, want Blob) error {
	digester := NewDigester()
	if _, err := io.Copy(io.MultiWriter(w, digester), io.LimitReader(content, want.Size+1)); err != nil {
		return err
	}
	if digester.Blob() != want {
		return fmt.Errorf("the content of %s %w", want.Digest, ErrMismatch)
	}
	return nil
}
