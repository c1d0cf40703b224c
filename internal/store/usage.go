package store

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/caasrel/caasrel/internal/safefile"
)

// Usage is a number of entries, and their size.
type Usage struct {
	Entries int   `json:"entries"`
	Bytes   int64 `json:"bytes"`
}

func isEntry(name string) bool {
	return len(name) == 64 && strings.Trim(name, "0123456789abcdef") == ""
}

// Prune removes the entries of the cache in dir that were written before a time,
// and returns what it removed and kept. It touches no file that is not an entry.
func Prune(dir string, before time.Time) (removed, kept Usage, err error) {
	pruneFolders(dir, before, &removed, &kept)
	for _, kind := range kinds {
		if !before.IsZero() {
			safefile.Sweep(filepath.Join(dir, kind))
		}
		entries, _ := os.ReadDir(filepath.Join(dir, kind))
		for _, e := range entries {
			info, err := e.Info()
			if err != nil || !isEntry(e.Name()) {
				continue
			}
			into := &kept
			if info.ModTime().Before(before) {
				if err := os.Remove(filepath.Join(dir, kind, e.Name())); err != nil && !os.IsNotExist(err) {
					return removed, kept, safefile.Explain(dir, err)
				}
				into = &removed
			}
			into.Entries++
			into.Bytes += info.Size()
		}
	}
	return removed, kept, nil
}
