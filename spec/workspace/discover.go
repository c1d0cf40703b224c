package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/caasrel/caasrel/internal/paths"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/spec/rpm/braces"
)

const (
	componentsDir = "components"
	specsDir      = "SPECS"
)

// specFile is a spec, and the component folder that it belongs to.
type specFile struct {
	path, dir string
}

// FindRoot returns the workspace that dir is, or lies in.
func FindRoot(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	loose := len(specsOf(dir)) > 0
	for root := dir; ; root = filepath.Dir(root) {
		_, err := os.Stat(filepath.Join(root, ConfigName))
		if err == nil && (root == dir || !loose || takesSpecsFrom(root, dir)) {
			return root, nil
		}
		if root == filepath.Dir(root) {
			break
		}
	}
	if loose && isSpecsDir(dir) {
		return filepath.Dir(dir), nil
	}
	if loose || len(specsBelow(filepath.Join(dir, componentsDir), nil)) > 0 {
		return dir, nil
	}
	return "", problem.In(dir, "no %s and no spec file here", ConfigName).
		Hint("run `caasrel init` to start a workspace, or name one with -C DIR")
}

// takesSpecsFrom reports whether the specs in dir are those of the workspace at root.
func takesSpecsFrom(root, dir string) bool {
	if paths.Within(filepath.Join(root, componentsDir), dir) || isSpecsDir(dir) && filepath.Dir(dir) == root {
		return true
	}
	config, _ := ReadConfig(root) // A faulty file may be another workspace's.
	return slices.ContainsFunc(config.Components, func(folder string) bool { return paths.Within(listedPath(root, folder), dir) })
}

// listedPath resolves an entry of `components`, which may be written as on Windows.
func listedPath(root, folder string) string {
	return paths.Resolve(root, strings.ReplaceAll(folder, `\`, "/"))
}

// Listed returns the folders that `components` names.
func (w *Workspace) Listed() []string {
	var folders []string
	for _, folder := range w.Config.Components {
		folders = append(folders, listedPath(w.Root, folder))
	}
	return folders
}

func isSpecsDir(dir string) bool { return strings.EqualFold(filepath.Base(dir), specsDir) }

func isSpecName(name string) bool {
	return strings.EqualFold(filepath.Ext(name), ".spec") && !strings.HasPrefix(name, ".")
}

func specsIn(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var specs []string
	for _, e := range entries {
		if !e.IsDir() && isSpecName(e.Name()) {
			specs = append(specs, filepath.Join(dir, e.Name()))
		}
	}
	return specs
}

// foldersIn returns the folders in dir, and the links to folders.
func foldersIn(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var folders []string
	for _, e := range entries {
		path := filepath.Join(dir, e.Name())
		if e.Name() != ".git" && (e.IsDir() || e.Type() == os.ModeSymlink && isDir(path)) {
			folders = append(folders, path)
		}
	}
	return folders
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// specFolders returns where a component folder keeps specs: itself, and its SPECS.
func specFolders(dir string) []string {
	below := slices.DeleteFunc(foldersIn(dir), func(folder string) bool { return !isSpecsDir(folder) })
	return append([]string{dir}, below...)
}

func specsOf(dir string) []specFile {
	var specs []specFile
	for _, folder := range specFolders(dir) {
		for _, path := range specsIn(folder) {
			specs = append(specs, specFile{path, dir})
		}
	}
	return specs
}

// specsAt returns a component folder's specs. A folder that has none groups others.
func specsAt(dir string, above []string) []specFile {
	if specs := specsOf(dir); len(specs) > 0 {
		return specs
	}
	return specsBelow(dir, above)
}

// specsBelow returns the specs of the folders in dir. above ends a circle of links.
func specsBelow(dir string, above []string) []specFile {
	target, err := filepath.EvalSymlinks(dir)
	if err != nil || slices.ContainsFunc(above, func(seen string) bool { return paths.Within(target, seen) }) {
		return nil
	}
	var specs []specFile
	for _, folder := range foldersIn(dir) {
		specs = append(specs, specsAt(folder, append(slices.Clone(above), target))...)
	}
	return specs
}

// findSpecs lists the specs that are to be components. Those in a usual place come first.
func (w *Workspace) findSpecs() ([]specFile, error) {
	for _, pattern := range w.Config.IgnoreSpecs {
		if _, err := braces.Expand(pattern); err != nil {
			return nil, problem.Locate(err, w.Config.Pos)
		}
		if !doublestar.ValidatePattern(pattern) {
			return nil, w.Config.Pos.Errorf("%q in `ignoreSpecs` is no glob", pattern).Hint(`write it as in "vendor/**"`)
		}
	}
	found := slices.Concat(specsBelow(w.Path(componentsDir), nil), specsOf(w.Root))
	for _, folder := range w.Listed() {
		if isSpecsDir(folder) {
			folder = filepath.Dir(folder)
		}
		specs := specsAt(folder, nil)
		if len(specs) == 0 {
			w.broken = append(w.broken, Gap{folder, w.noSpecsIn(folder)})
		}
		found = append(found, specs...)
	}
	var usual, others []specFile
	seen := map[specFile]bool{}
	for _, s := range found {
		switch {
		case w.ignoresSpec(s.path) || seen[s]:
		case w.inUsualPlace(s.path):
			usual = append(usual, s)
		default:
			others = append(others, s)
		}
		seen[s] = true
	}
	return append(usual, others...), nil
}

func (w *Workspace) noSpecsIn(folder string) error {
	name, _ := filepath.Rel(w.Root, folder)
	if !isDir(folder) {
		return w.Config.Pos.Errorf("`components` lists %s, which is no folder", name).
			Hint("name the folder that holds the specs, by its path from %s", ConfigName)
	}
	return w.Config.Pos.Errorf("`components` lists %s, which holds no spec", name).
		Hint("if it is a submodule, run `git submodule update --init`")
}

// inUsualPlace reports whether a spec is in the workspace's folder, its SPECS or
// components/NAME. Every version of caasrel reads those, so what is published
// from them must keep its meaning.
func (w *Workspace) inUsualPlace(path string) bool {
	dir := filepath.Dir(path)
	return dir == w.Root || dir == w.Path(specsDir) || filepath.Dir(dir) == w.Path(componentsDir)
}

// ignoresSpec reports whether `ignoreSpecs` covers a path, or a folder above it.
func (w *Workspace) ignoresSpec(path string) bool {
	name, _ := filepath.Rel(w.Root, path)
	return slices.ContainsFunc(w.Config.IgnoreSpecs, func(pattern string) bool {
		pattern = filepath.Clean(pattern)
		return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name)
	})
}
