package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/caasrel/caasrel/internal/safefile"
)

// entry names a file of the cache by its folder and its name there.
type entry struct{ kind, name string }

// usedEntries has what this run wrote to the cache or took from it.
type usedEntries struct {
	mu sync.Mutex
	// isDownload has a key for each entry.
	isDownload map[entry]bool
}

func (u *usedEntries) add(e entry, isDownload bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.isDownload == nil {
		u.isDownload = map[entry]bool{}
	}
	u.isDownload[e] = u.isDownload[e] || isDownload
}

func blobEntry(digest string) entry { return entry{blobs, filepath.Base(Hex(digest))} }

// MarkDownload has EvictUsed spare a blob, because a later run may be offline.
func (s *Store) MarkDownload(digest string) { s.used.add(blobEntry(digest), true) }

// EvictUsed removes all that this run wrote to the cache or took from it, except downloads.
// Nothing records which steps a secret went through, so any of their results may hold it.
func (s *Store) EvictUsed() error {
	s.used.mu.Lock()
	defer s.used.mu.Unlock()
	var failure error
	for e, isDownload := range s.used.isDownload {
		if isDownload {
			continue
		}
		// A read-only cache is not the first of dirs.
		for _, dir := range s.trusted {
			path := filepath.Join(dir, e.kind, e.name)
			if _, err := os.Lstat(path); err != nil {
				continue
			}
			if e.kind == folders {
				safefile.RemoveTree(path)
			}
			if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				failure = safefile.Explain(dir, err)
			}
		}
	}
	return failure
}
