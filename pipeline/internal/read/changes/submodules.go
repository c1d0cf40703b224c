package changes

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/git"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/spec/workspace"
)

// checkTracked refuses a workspace that has a folder whose changes git does not see.
func checkTracked(ctx context.Context, repo git.Repo, w *workspace.Workspace) error {
	if _, top := os.Lstat(w.Path(".git")); top != nil && repo.Ignores(ctx, ".") {
		return problem.In(w.Root, "git ignores this folder, so it cannot tell what changed").Hint("commit the workspace, or bump its components by name")
	}
	for _, folder := range w.Listed() {
		top, err := repo.Top(ctx)
		if err != nil {
			return err
		}
		target, err := filepath.EvalSymlinks(folder)
		if err != nil {
			continue // The workspace reports it.
		}
		if name, _ := filepath.Rel(top, target); !filepath.IsLocal(name) || repo.Ignores(ctx, target) {
			return problem.In(folder, "the workspace's repository does not track this folder, so git cannot tell what changed").
				Hint("make it a submodule, or bump the components by name")
		}
	}
	return nil
}

// addSubmodules extracts the submodules that hold a component as they were at the
// base, and records which of their files were touched. prefix leads to repo from the top.
func (p comparison) addSubmodules(ctx context.Context, repo git.Repo, commit, prefix string) error {
	submodules, err := repo.Submodules(ctx, commit)
	if err != nil {
		return err
	}
	for path, commit := range submodules {
		name := filepath.Join(prefix, path)
		sub := git.Repo{Dir: filepath.Join(repo.Dir, path), Env: repo.Env}
		if _, err := os.Lstat(filepath.Join(sub.Dir, ".git")); err != nil || !holdsComponent(p.now.w, sub.Dir) {
			continue
		}
		touched, err := sub.Touched(ctx, commit)
		if err != nil {
			return problem.New("the submodule %s lacks its commit %.12s; get it with `git fetch` there", name, commit)
		}
		delete(p.now.touched, name)
		for file := range touched {
			p.now.touched[filepath.Join(name, file)] = true
		}
		dir := filepath.Join(p.base.top, name)
		if err := os.MkdirAll(dir, 0o750); err != nil {
			return err
		}
		if _, err := extract(ctx, sub, commit, dir); err != nil {
			return err
		}
		if err := p.addSubmodules(ctx, sub, commit, name); err != nil {
			return err
		}
	}
	return nil
}

func holdsComponent(w *workspace.Workspace, dir string) bool {
	return slices.ContainsFunc(w.All(), func(c *workspace.Component) bool {
		target, _ := filepath.EvalSymlinks(c.Spec.Path)
		return strings.HasPrefix(target, dir+"/")
	})
}
