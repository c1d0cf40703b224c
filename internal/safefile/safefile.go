// Package safefile changes files so that a crash, a full disk or a second
// process never leaves one half-written.
package safefile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"

	"github.com/caasrel/caasrel/internal/problem"
)

const tempPrefix = ".caasrel-tmp-"

// IsTemp reports whether a file name belongs to an unfinished write.
func IsTemp(name string) bool { return strings.HasPrefix(name, tempPrefix) }

// Pending is a file that gets its name only once it is complete. Unlike renameio's,
// it need not know that name at the start, and it does not wait for the disk.
type Pending struct{ *os.File }

// Begin starts a file in dir, which it creates.
func Begin(dir string) (*Pending, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, Explain(dir, err)
	}
	f, err := os.CreateTemp(dir, tempPrefix)
	if err != nil {
		return nil, Explain(dir, err)
	}
	// The lock tells Sweep that the writer is alive.
	_ = syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	return &Pending{f}, nil
}

// Commit gives the file its name, on the same file system.
func (p *Pending) Commit(path string, mode fs.FileMode) error {
	if err := p.Chmod(mode); err != nil {
		return Explain(path, err)
	}
	// A child process may hold the descriptor for a moment, so unlock outright.
	defer p.Close()
	defer syscall.Flock(int(p.Fd()), syscall.LOCK_UN) //nolint:errcheck // closing unlocks too
	return Explain(path, os.Rename(p.Name(), path))
}

// Discard removes the file, unless it was committed.
func (p *Pending) Discard() {
	_ = p.Close()
	_ = os.Remove(p.Name())
}

// Stream replaces path with what fill writes.
func Stream(path string, mode fs.FileMode, fill func(io.Writer) error) error {
	p, err := Begin(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer p.Discard()
	if err := fill(p.File); err != nil {
		if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EFBIG) {
			return Explain(path, err)
		}
		return err
	}
	return p.Commit(path, mode)
}

// Write replaces path with data, and leaves it alone if it holds data already.
// It does not wait for the disk, so it is for what can be made again.
func Write(path string, data []byte, mode fs.FileMode) error {
	if isWritten(path, data, mode) {
		return nil
	}
	return Stream(path, mode, func(w io.Writer) error {
		_, err := w.Write(data)
		return Explain(path, err)
	})
}

func isWritten(path string, data []byte, mode fs.FileMode) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() == int64(len(data)) && info.Mode().Perm() == mode && Holds(path, data)
}

// WriteSynced is Write for what cannot be made again: the data reaches the disk
// before the name does, so that even a power cut leaves no empty file.
func WriteSynced(path string, data []byte, mode fs.FileMode) error {
	if isWritten(path, data, mode) {
		return nil
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return Explain(dir, err)
	}
	// renameio names its file after path. In this folder, Sweep finds it if the process is killed.
	temp, remove, err := tempFolder(dir)
	if err != nil {
		return err
	}
	defer remove()
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(temp), renameio.WithStaticPermissions(mode))
	if err != nil {
		return Explain(path, err)
	}
	defer func() { _ = file.Cleanup() }()
	if _, err := file.Write(data); err != nil {
		return Explain(path, err)
	}
	return Explain(path, file.CloseAtomicallyReplace())
}

// SyncFolder waits until the names of the files in dir are on the disk too.
func SyncFolder(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return Explain(dir, err)
	}
	defer folder.Close()
	// Some network file systems cannot sync a folder, which is no reason to refuse the work.
	if err := folder.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return Explain(dir, err)
	}
	return nil
}

// Explain adds a hint to a failure to write path. It returns nil for nil.
func Explain(path string, err error) error {
	if err == nil {
		return nil
	}
	if _, ok := errors.AsType[*problem.Error](err); ok {
		return err
	}
	hint := "check that the folder exists and that you may write to it"
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG) {
		hint = "free some space (`caasrel cache prune` may help) and run the command again"
	}
	if errors.Is(err, syscall.ENOTDIR) {
		hint = "a file stands where a folder is needed: name another path"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return problem.In(path, "cannot be written: %w", err).Hint("%s", hint)
}
