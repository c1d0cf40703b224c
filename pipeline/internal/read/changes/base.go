package changes

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/caasrel/caasrel/internal/git"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/read/sources"
	"github.com/caasrel/caasrel/spec/workspace"
)

// side is the workspace as it is now, or as it was at ref.
type side struct {
	w    *workspace.Workspace
	lock *sources.Lock
	// top stands for the repository's top folder, from which touched has its paths.
	top, ref string
	touched  map[string]bool
	render   Renderer
}

// isTouched reports whether git sees a change at path, or on the way that it leads. No
// other file counts, whether a filter rewrote it or git ignores it.
func (s side) isTouched(path string) bool {
	for _, path := range hops(path) {
		// A submodule is touched as a whole.
		for name, err := filepath.Rel(s.top, path); err == nil && name != "."; name = filepath.Dir(name) {
			if s.touched[name] {
				return true
			}
		}
	}
	return false
}

// hops returns a path as it is after each link in it has been followed.
func hops(path string) []string {
	const mostLinks = 40
	all := []string{path}
	if target, _ := filepath.EvalSymlinks(path); target == path {
		return all
	}
	for end := 1; end <= len(path) && len(all) <= mostLinks; end++ {
		if end < len(path) && path[end] != '/' {
			continue
		}
		target, err := os.Readlink(path[:end])
		if err != nil {
			continue
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path[:end]), target)
		}
		path = filepath.Join(target, path[end:])
		all = append(all, path)
		end = 0
	}
	return all
}

// unreadable words an error from the base without the scratch folder's name.
func (s side) unreadable(err error) error {
	return problem.New("the workspace at %s cannot be read: %s", s.ref, strings.ReplaceAll(err.Error(), s.top+"/", "")).
		Hint("name another --base, or bump the changed components by name")
}

// extract writes a commit below dir, and returns the folder that stands for the top.
func extract(ctx context.Context, repo git.Repo, commit, dir string) (string, error) {
	top, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", err
	}
	if err := repo.Extract(ctx, commit, top); err != nil {
		return "", err
	}
	// A committed file is an input even if a pattern matches it.
	return top, filepath.WalkDir(top, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Name() == ".gitignore" && d.Type().IsRegular() {
			return os.Truncate(path, 0)
		}
		return err
	})
}

// loadBase reads the workspace below top with the present one's options. Where
// there was none, it has no components.
func loadBase(now side, top, commit string) (*workspace.Workspace, error) {
	move := func(path string) string {
		if name, err := filepath.Rel(now.top, path); err == nil && filepath.IsLocal(name) {
			return filepath.Join(top, name)
		}
		return path
	}
	// A file from the command line has its earlier content, if it had one.
	earlier := func(paths []string) (moved []string) {
		for _, path := range paths {
			if _, err := os.Stat(move(path)); err == nil {
				path = move(path)
			}
			moved = append(moved, path)
		}
		return moved
	}
	root := move(now.w.Root)
	opts := now.w.Options
	if _, err := os.Stat(root); errors.Is(err, fs.ErrNotExist) {
		return &workspace.Workspace{Root: root}, nil
	}
	opts.ValueFiles = earlier(opts.ValueFiles)
	opts.Spec.MacroFiles = earlier(opts.Spec.MacroFiles)
	opts.Origin = &workspace.Origin{Top: now.top, Copy: top, Commit: commit}
	opts.Exclude = earlier(opts.Exclude)
	opts.Checkout = []string{top}
	if found, err := workspace.FindRoot(root); err != nil || found != root {
		// The values belong to components that did not exist.
		opts.Set = nil
		opts.ValueFiles = nil
	}
	return workspace.Load(root, opts)
}
