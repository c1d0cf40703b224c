package workspace

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/internal/git"
	"github.com/caasrel/caasrel/internal/paths"
)

// Gap is a place where a component should be, and none can be read.
type Gap struct {
	Path string
	// Err has the cause, and a hint.
	Err error
}

// Gaps returns every place that may hide a component. While there is one, nobody can tell what the whole release is.
func (w *Workspace) Gaps() []Gap {
	gaps := slices.Clone(w.broken)
	for _, gap := range w.unreadableFolders() {
		if !slices.ContainsFunc(gaps, func(known Gap) bool { return known.Path == gap.Path }) {
			gaps = append(gaps, gap)
		}
	}
	return append(gaps, w.sparseSpecs()...)
}

func newGap(path, cause, hint string) Gap { return Gap{path, ignorable(path, cause, hint)} }

// groupsComponents reports whether dir is where components are expected, and is in none itself.
func (w *Workspace) groupsComponents(dir string) bool {
	holdsDir := func(folder string) bool { return paths.Within(folder, dir) }
	return slices.ContainsFunc(append(w.Listed(), w.Path(componentsDir)), holdsDir) &&
		!slices.ContainsFunc(w.specs, func(s specFile) bool { return s.dir != w.Root && holdsDir(s.dir) })
}

// unreadableFolders walks the folders that group components, through links.
func (w *Workspace) unreadableFolders() (gaps []Gap) {
	excluded := w.excluded()
	seen := map[string]bool{}
	var visit func(path string)
	visit = func(path string) {
		info, err := os.Lstat(path)
		if err != nil || !w.groupsComponents(path) || slices.Contains(excluded, path) || w.ignoresSpec(path) || w.ignored()(path, info.IsDir()) {
			return
		}
		target, err := filepath.EvalSymlinks(path)
		if err != nil {
			gaps = append(gaps, newGap(path, "this link leads nowhere", "mend it"))
			return
		}
		if seen[target] || !isDir(target) {
			return
		}
		seen[target] = true
		// The dot also needs the right to enter the folder.
		entries, err := os.ReadDir(path + "/.")
		entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".git" })
		if err != nil {
			gaps = append(gaps, newGap(path, "this folder cannot be searched for specs", "check its permissions"))
		} else if len(entries) == 0 && !w.repo(filepath.Dir(target)).Untracked(context.Background(), filepath.Base(target)) {
			gaps = append(gaps, newGap(path, "this folder is empty", "if it is a submodule, run `git submodule update --init`"))
		}
		for _, e := range entries {
			visit(filepath.Join(path, e.Name()))
		}
	}
	visit(w.Path(componentsDir))
	for _, folder := range w.Listed() {
		visit(folder)
	}
	return gaps
}

// sparseSpecs finds the components that a sparse checkout leaves out.
func (w *Workspace) sparseSpecs() (gaps []Gap) {
	for _, name := range w.repo(w.Root).Skipped(context.Background(), ":(icase)*.spec") {
		path := w.Path(name)
		if !paths.Exists(path) && !w.ignoresSpec(path) && (w.inUsualPlace(path) || w.groupsComponents(filepath.Dir(path))) {
			gaps = append(gaps, newGap(path, "this spec is not checked out", "run `git sparse-checkout disable`"))
		}
	}
	return gaps
}

func (w *Workspace) repo(dir string) git.Repo { return git.Repo{Dir: dir, Env: w.Options.Spec.Env} }
