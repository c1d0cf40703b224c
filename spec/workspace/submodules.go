package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/internal/problem"
)

// RequireSubmodules fails if a folder is or holds a submodule that is not checked out. Git leaves an empty folder for one.
func (w *Workspace) RequireSubmodules(dir string) error {
	entries, err := w.Walk(dir)
	if err != nil {
		return err
	}
	if len(entries) == 0 {
		entries = []Entry{{Path: dir, Mode: os.ModeDir}}
	}
	for _, e := range entries {
		if e.Mode.IsDir() && w.isAbsentSubmodule(e.Path) {
			return problem.In(e.Path, "this submodule is not checked out, so the build would lack its files").
				Hint("run `git submodule update --init --recursive`")
		}
	}
	return nil
}

func (w *Workspace) isAbsentSubmodule(dir string) bool {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil || isRepository(dir) {
		return false
	}
	top := dir
	for !isRepository(top) {
		if top == filepath.Dir(top) {
			return false
		}
		top = filepath.Dir(top)
	}
	submodules, _ := w.submodules.Get(top, func() ([]string, error) { return w.repo(top).SubmodulePaths(context.Background()), nil })
	name, _ := filepath.Rel(top, dir)
	return slices.Contains(submodules, name)
}
