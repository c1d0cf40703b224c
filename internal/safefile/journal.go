package safefile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/caasrel/caasrel/internal/problem"
)

// JournalName is the file that exists while several files are being replaced.
const JournalName = ".caasrel-journal"

// Change replaces, creates or removes one file.
type Change struct {
	Path string `json:"path"`
	Old  []byte `json:"old"`
	New  []byte `json:"new"`
	// Create says that there is no old file, and Remove that there is no new one.
	Create bool `json:"create,omitempty"`
	Remove bool `json:"remove,omitempty"`
}

func (c Change) reversed() Change {
	return Change{Path: c.Path, Old: c.New, New: c.Old, Create: c.Remove, Remove: c.Create}
}

// isMade reports whether the file is as the change leaves it.
func (c Change) isMade() bool {
	now, err := Read(c.Path)
	if c.Remove {
		return errors.Is(err, fs.ErrNotExist)
	}
	return err == nil && bytes.Equal(now, c.New)
}

func (c Change) apply(root string) error {
	switch {
	case c.Create:
		Sweep(filepath.Dir(c.Path))
		return WriteSynced(c.Path, c.New, 0o644)
	case c.Remove:
		return remove(root, c.Path)
	}
	return replace(c.Path, c.New)
}

// remove also removes the folders below root that it leaves empty.
func remove(root, path string) error {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Explain(path, err)
	}
	for dir := filepath.Dir(path); len(dir) > len(root); dir = filepath.Dir(dir) {
		if syscall.Rmdir(dir) != nil {
			break
		}
	}
	return nil
}

// WriteAll makes every change or none. If the process dies half way, Recover
// finishes the job. The caller holds root's lock.
func WriteAll(root string, changes []Change) error {
	portable := make([]Change, len(changes))
	for i, c := range changes {
		rel, err := filepath.Rel(root, c.Path)
		if err != nil {
			return err
		}
		portable[i] = c
		portable[i].Path = rel
	}
	data, err := json.Marshal(portable)
	if err != nil {
		return err
	}
	journal := filepath.Join(root, JournalName)
	if err := WriteSynced(journal, data, 0o644); err != nil {
		return err
	}
	for i, c := range changes {
		if err := c.apply(root); err != nil {
			for _, done := range changes[:i] {
				if done.reversed().apply(root) != nil {
					return err // The journal stays, so the next command completes the set.
				}
			}
			return errors.Join(err, os.Remove(journal))
		}
	}
	return os.Remove(journal)
}

// Interrupted reports whether root has a WriteAll to recover.
func Interrupted(root string) bool {
	_, err := os.Lstat(filepath.Join(root, JournalName))
	return err == nil
}

// Recover finishes an interrupted WriteAll. The caller holds root's lock.
func Recover(root string) error {
	journal := filepath.Join(root, JournalName)
	data, err := Read(journal)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	const hint = "compare the versions with git, then delete " + JournalName
	var changes []Change
	if err := errors.Join(err, json.Unmarshal(data, &changes)); err != nil {
		return problem.In(journal, "an interrupted bump or update cannot be finished: %w", err).Hint(hint)
	}
	for i := range changes {
		c := &changes[i]
		c.Path = filepath.Join(root, c.Path)
		if !c.isMade() && !c.reversed().isMade() {
			return problem.In(c.Path, "changed after a bump or an update of it was interrupted").Hint(hint)
		}
	}
	for _, c := range changes {
		if err := c.apply(root); err != nil {
			return err
		}
	}
	return os.Remove(journal)
}

// replace keeps the file's mode, and writes through a symbolic link.
func replace(path string, data []byte) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return Explain(path, err)
	}
	info, err := os.Stat(target)
	if err != nil {
		return Explain(path, err)
	}
	Sweep(filepath.Dir(target))
	return WriteSynced(target, data, info.Mode().Perm())
}
