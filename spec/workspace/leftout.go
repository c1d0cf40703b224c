package workspace

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/internal/paths"
	"github.com/caasrel/caasrel/internal/problem"
)

// LeftOut returns a warning for each spec in the workspace's folders that is no
// component, and for each folder that may hide one. It passes over the output,
// what git ignores and what `ignoreSpecs` covers.
func (w *Workspace) LeftOut() []error {
	s := search{w: w, excluded: w.excluded(), seen: map[string]bool{}, warnings: slices.Clone(w.copies)}
	for _, gap := range w.unreadableFolders() {
		s.warnings = append(s.warnings, gap.Err)
	}
	for _, file := range w.specs {
		s.firstVisit(file.path)
	}
	for _, c := range w.All() {
		for _, path := range c.Spec.Includes {
			s.firstVisit(path)
		}
	}
	tops := append(w.Listed(), w.Root)
	for _, file := range w.specs {
		if !slices.Contains(tops, file.dir) {
			tops = append(tops, file.dir)
		}
	}
	for _, top := range tops {
		target, _ := filepath.EvalSymlinks(top)
		s.tops = append(s.tops, target)
	}
	for _, top := range tops {
		if isDir(top) {
			s.folder(top)
		}
	}
	return s.warnings
}

// search walks the folders of a workspace, through links.
type search struct {
	w        *Workspace
	excluded []string
	// tops and seen have their links resolved.
	tops     []string
	seen     map[string]bool
	warnings []error
}

func (s *search) firstVisit(path string) bool {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	first := !s.seen[path]
	s.seen[path] = true
	return first
}

func (s *search) warn(path, why, hint string) {
	s.warnings = append(s.warnings, ignorable(path, why, hint))
}

func ignorable(path, why, hint string) error {
	return problem.In(path, "%s", why).Hint("%s, or list it under `ignoreSpecs` in %s", hint, ConfigName)
}

func (s *search) spec(path string) {
	if !s.w.ignoresSpec(path) && s.firstVisit(path) {
		s.warn(path, "this spec is not part of the release", "list its folder under `components`")
	}
}

func (s *search) folder(dir string) {
	if !s.firstVisit(dir) {
		return
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !s.w.groupsComponents(dir) {
		s.warn(dir, "this folder cannot be searched for specs", "check its permissions")
	}
	ignored := s.w.ignored()
	for _, e := range entries {
		isLink := e.Type() == os.ModeSymlink
		if !e.IsDir() && !isLink && !isSpecName(e.Name()) {
			continue
		}
		path := filepath.Join(dir, e.Name())
		switch {
		case e.Name() == ".git" || slices.Contains(s.excluded, path) || ignored(path, e.IsDir()) || s.w.ignoresSpec(path):
		case e.IsDir():
			s.folder(path)
		case isLink && isDir(path):
			s.link(path)
		case isSpecName(e.Name()):
			s.spec(path)
		}
	}
}

// link looks behind a link to a folder. One that leaves the workspace may lead
// to all of /usr, so only the places of a component's specs are searched there.
func (s *search) link(path string) {
	target, _ := filepath.EvalSymlinks(path)
	if slices.ContainsFunc(s.tops, func(top string) bool { return top != "" && paths.Within(top, target) }) {
		return // It is reached by its own name.
	}
	for _, file := range specsOf(path) {
		s.spec(file.path)
	}
}
