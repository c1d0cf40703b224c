package workspace

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"github.com/caasrel/caasrel/internal/git"
	"github.com/caasrel/caasrel/internal/paths"
	"github.com/caasrel/caasrel/internal/textfile"
)

// ignoreRule reports whether a path is ignored.
type ignoreRule func(path string, isDir bool) bool

// ruleOf returns the rule for all below a folder, as far as no other repository lies there.
func (w *Workspace) ruleOf(dir string) ignoreRule {
	if dir == w.Root {
		return w.ignored()
	}
	rule, _ := w.otherRules.Get(dir, func() (ignoreRule, error) { return w.readRule(dir), nil })
	return rule
}

// ruleFor returns the rule for a folder that has no link in its path. That is the
// rule of the nearest repository, which may be a submodule, or lie outside the workspace.
func (w *Workspace) ruleFor(dir string) ignoreRule {
	if !paths.Within(w.Root, dir) {
		return w.ruleOf(dir)
	}
	for dir != w.Root && !isRepository(dir) {
		dir = filepath.Dir(dir)
	}
	return w.ruleOf(dir)
}

func isRepository(dir string) bool { return paths.Exists(filepath.Join(dir, ".git")) }

// walkRule returns the rule for one walk of dir, which must ask of a folder before all that is in it.
func (w *Workspace) walkRule(dir string, excluded []string) ignoreRule {
	target := w.resolved(dir)
	rules := map[string]ignoreRule{target: w.ruleFor(target)}
	return func(path string, isDir bool) bool {
		actual := filepath.Join(target, strings.TrimPrefix(path, dir))
		rule := rules[filepath.Dir(actual)]
		if w.ignored()(path, isDir) || rule(actual, isDir) || slices.Contains(excluded, actual) {
			return true
		}
		if isDir && isRepository(actual) {
			rules[actual] = w.ruleOf(actual)
		} else if isDir {
			rules[actual] = rule
		}
		return false
	}
}

// resolved follows the links in a folder's path, but spells the workspace's root as Root does.
func (w *Workspace) resolved(dir string) string {
	target, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return filepath.Clean(dir)
	}
	if root, err := filepath.EvalSymlinks(w.Root); err == nil && paths.Within(root, target) {
		return filepath.Join(w.Root, strings.TrimPrefix(target, root))
	}
	return target
}

// addNestedIgnored adds what is ignored in the component folders that are repositories
// themselves. It leaves those in a usual place to walkRule, which asks git only when one is read.
func (w *Workspace) addNestedIgnored(ignored map[string]bool) {
	folders := w.Listed()
	for _, s := range w.specs {
		folders = append(folders, s.dir)
	}
	slices.Sort(folders)
	for _, dir := range slices.Compact(folders) {
		isUsual := func(s specFile) bool { return s.dir == dir && w.inUsualPlace(s.path) }
		if dir == w.Root || !paths.Exists(filepath.Join(dir, ".git")) || slices.ContainsFunc(w.specs, isUsual) {
			continue
		}
		nested, _ := git.Repo{Dir: dir, Env: w.Options.Spec.Env}.Ignored(context.Background())
		for name := range nested {
			if name != "" {
				ignored[strings.TrimPrefix(filepath.Join(dir, name), w.Root+"/")] = true
			}
		}
	}
}

// readRule asks git. A copy without a repository follows its .gitignore files.
func (w *Workspace) readRule(dir string) ignoreRule {
	ignored, inGit := git.Repo{Dir: dir, Env: w.Options.Spec.Env}.Ignored(context.Background())
	if !inGit {
		ignored = map[string]bool{}
	}
	if dir == w.Root {
		w.addNestedIgnored(ignored)
	}
	byGit := func(path string, _ bool) bool { return ignored[strings.TrimPrefix(path, dir+"/")] }
	if inGit {
		return byGit
	}
	var patterns []gitignore.Pattern
	split := func(path string) []string { return strings.Split(path, "/") }
	matches := func(path string, isDir bool) bool {
		return byGit(path, isDir) || len(patterns) > 0 && gitignore.NewMatcher(patterns).Match(split(path), isDir)
	}
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || !d.IsDir() {
			return nil
		}
		if d.Name() == ".git" || matches(path, true) {
			return fs.SkipDir
		}
		text, _ := textfile.Read(filepath.Join(path, ".gitignore"))
		for line := range strings.SplitSeq(text, "\n") {
			if strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "#") {
				patterns = append(patterns, gitignore.ParsePattern(line, split(path)))
			}
		}
		return nil
	})
	return matches
}
