package safefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// Batch is WriteSynced for many small files: it waits for the disk twice, and not once for each.
// The caller must hold a lock that keeps other writers, and so Sweep, out of their folders.
type Batch struct {
	files []batched
	// folders has an open folder on each file system, by device. It is opened before
	// the first write there, because syncfs reports only the failures since then.
	folders map[uint64]*os.File
}

type batched struct{ temp, path string }

// Add writes a file under a temporary name, in its folder, which must exist.
func (b *Batch) Add(path string, data []byte, mode fs.FileMode) error {
	dir := filepath.Dir(path)
	if err := b.openFileSystem(dir); err != nil {
		return Explain(dir, err)
	}
	f, err := os.CreateTemp(dir, tempPrefix)
	if err != nil {
		return Explain(path, err)
	}
	b.files = append(b.files, batched{f.Name(), path})
	_, err = f.Write(data)
	return Explain(path, errors.Join(err, f.Chmod(mode), f.Close()))
}

func (b *Batch) openFileSystem(dir string) error {
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	device := info.Sys().(*syscall.Stat_t).Dev
	if b.folders[device] != nil {
		return nil
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	if b.folders == nil {
		b.folders = map[uint64]*os.File{}
	}
	b.folders[device] = folder
	return nil
}

// Commit names the files in their order, once all data is on the disk. It returns when the names are too.
func (b *Batch) Commit() error {
	if err := b.sync(); err != nil {
		return err
	}
	for len(b.files) > 0 {
		f := b.files[0]
		if err := os.Rename(f.temp, f.path); err != nil {
			return Explain(f.path, err)
		}
		b.files = b.files[1:]
	}
	return b.sync()
}

func (b *Batch) sync() error {
	for _, folder := range b.folders {
		if err := unix.Syncfs(int(folder.Fd())); err != nil {
			return Explain(folder.Name(), err)
		}
	}
	return nil
}

// Close removes the files that were not committed.
func (b *Batch) Close() {
	for _, f := range b.files {
		_ = os.Remove(f.temp)
	}
	for _, folder := range b.folders {
		_ = folder.Close()
	}
}
