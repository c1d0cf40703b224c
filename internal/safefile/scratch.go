package safefile

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// Scratch makes a private temporary folder, and clears those of killed runs.
// Its path needs no quoting, because specs rarely quote %{buildroot}.
func Scratch() (dir string, remove func(), err error) {
	parent := os.TempDir()
	if !regexp.MustCompile(`^/[\w/.+-]*$`).MatchString(parent) {
		parent = "/tmp"
	}
	Sweep(parent)
	return tempFolder(parent)
}

// tempFolder makes a folder in parent. Its lock tells Sweep that the owner is alive.
func tempFolder(parent string) (dir string, remove func(), err error) {
	if dir, err = os.MkdirTemp(parent, tempPrefix); err != nil {
		return "", nil, Explain(parent, err)
	}
	unlock, err := Lock(context.Background(), dir, nil)
	if err != nil {
		return "", nil, err
	}
	return dir, func() { RemoveTree(dir); unlock() }, nil
}

// removeAbandoned removes a temporary file or folder whose owner is gone.
func removeAbandoned(path string) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer f.Close()
	// A very new entry may not be locked yet. Another user's folder is spared too,
	// because they could swap its entries for links while it is being removed.
	info, err := f.Stat()
	if err != nil || time.Since(info.ModTime()) < 2*time.Second || info.IsDir() && int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return
	}
	if syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
		RemoveTree(path)
	}
}

// removers is how many files are unlinked at once: each may wait for the disk.
const removers = 16

// RemoveTree removes a tree, even one with read-only folders.
func RemoveTree(path string) {
	var group errgroup.Group
	group.SetLimit(removers)
	_ = filepath.WalkDir(path, func(p string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			group.Go(func() error { return syscall.Unlink(p) })
		}
		return nil
	})
	_ = group.Wait() // RemoveAll tries again what is left.
	if os.RemoveAll(path) == nil {
		return
	}
	_ = filepath.WalkDir(path, func(p string, d fs.DirEntry, _ error) error {
		if d != nil && d.IsDir() {
			_ = os.Chmod(p, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(path)
}

// Sweep removes what killed writers left in dir.
func Sweep(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if IsTemp(e.Name()) {
			removeAbandoned(filepath.Join(dir, e.Name()))
		}
	}
}
