package store

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/caasrel/caasrel/internal/safefile"
)

// folders has the entries that are whole folders, which others fill.
const folders = "folders"

// Folder returns a folder that lasts between runs, such as a compiler's cache. Prune removes it whole.
func (s *Store) Folder(name string) (string, error) {
	e := entry{folders, Hex(Digest([]byte(name)))}
	s.used.add(e, false)
	dir := filepath.Join(s.dirs[0], e.kind, e.name)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", safefile.Explain(dir, err)
	}
	now := time.Now()
	return dir, safefile.Explain(dir, os.Chtimes(dir, now, now))
}

// pruneFolders removes those that were last used before a time.
func pruneFolders(cache string, before time.Time, removed, kept *Usage) {
	entries, _ := os.ReadDir(filepath.Join(cache, folders))
	for _, e := range entries {
		info, err := e.Info()
		if err != nil || !isEntry(e.Name()) {
			continue
		}
		dir := filepath.Join(cache, folders, e.Name())
		if info.ModTime().Before(before) {
			removed.addTree(dir)
			safefile.RemoveTree(dir)
		} else {
			kept.addTree(dir)
		}
	}
}

func (u *Usage) addTree(dir string) {
	_ = filepath.WalkDir(dir, func(_ string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return nil
		}
		if info, err := d.Info(); err == nil {
			u.Entries++
			u.Bytes += info.Size()
		}
		return nil
	})
}
