package store

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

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

// Tree returns a folder that fill has filled, in this run or an earlier one. Nobody may change it.
func (s *Store) Tree(ctx context.Context, key Key, fill func(dir string) error) (string, error) {
	dir, err := s.Folder(string(key))
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", err
	}
	unlock, err := safefile.Lock(ctx, dir, nil)
	if err != nil {
		return "", err
	}
	defer unlock()
	// Prune comes to the mark before the tree, so half a tree never counts.
	mark, tree := filepath.Join(dir, "done"), filepath.Join(dir, "tree")
	if _, err := os.Stat(mark); err == nil {
		return tree, nil
	}
	safefile.RemoveTree(tree)
	if err := os.Mkdir(tree, 0o755); err != nil {
		return "", safefile.Explain(tree, err)
	}
	if err := fill(tree); err != nil {
		safefile.RemoveTree(tree)
		return "", err
	}
	// The mark must not outlast the files in a power cut.
	folder, err := os.Open(dir)
	if err != nil {
		return "", err
	}
	defer folder.Close()
	if err := unix.Syncfs(int(folder.Fd())); err != nil {
		return "", safefile.Explain(dir, err)
	}
	return tree, safefile.Write(mark, nil, 0o644)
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
