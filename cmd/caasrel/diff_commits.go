package main

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/git"
	"github.com/caasrel/caasrel/internal/paths"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

// bumpSubject is what `bump --commit` writes with no message. The table of versions says the same.
var bumpSubject = regexp.MustCompile(`^Bump \S+ to \S+-\S+(, \S+ to \S+-\S+)*$`)

// addCommits gives each component whose changelog says nothing the subjects of the commits that touched it.
func (a *app) addCommits(ctx context.Context, d *releases.Difference, from, to *releases.Commit) {
	var untold []string
	for _, c := range d.Components {
		if c.IsUntold() {
			untold = append(untold, c.Name)
		}
	}
	if len(untold) == 0 {
		return
	}
	gap := "No changelog entry says what changed in " + strings.Join(untold, ", ")
	if from == nil || to == nil {
		d.Gaps = append(d.Gaps, gap+", and the records do not both name a commit.")
		return
	}
	subjects, err := a.subjectsBetween(ctx, from.ID, to.ID)
	if err != nil {
		a.addGap(d, fmt.Sprintf("%s, and the commits from %.12s to %.12s could not be read.", gap, from.ID, to.ID), err)
		return
	}
	for i, c := range d.Components {
		if c.IsUntold() {
			d.Components[i].Commits = append(c.Commits, subjects[c.Name]...)
		}
	}
	if !from.Clean || !to.Clean {
		d.Gaps = append(d.Gaps, gap+", and a release was built with changes that no commit has.")
	}
}

// subjectsBetween returns the commits by the components whose files they changed.
func (a *app) subjectsBetween(ctx context.Context, from, to string) (map[string][]releases.CommitSubject, error) {
	const hint = "run `caasrel diff` in the workspace, in a clone that has the history of both releases"
	root, err := workspace.FindRoot(a.dir)
	if err != nil {
		return nil, problem.New("there is no workspace here").Hint(hint)
	}
	if root, err = filepath.EvalSymlinks(root); err != nil {
		return nil, err
	}
	repo := git.Repo{Dir: root, Env: a.env}
	commits, ok := repo.Between(ctx, from, to)
	if !ok {
		return nil, problem.New("git does not have the commits from %.12s to %.12s", from, to).Hint(hint)
	}
	top, err := repo.Top(ctx)
	if err != nil {
		return nil, err
	}
	// With no shell, no command of a spec runs.
	w, err := workspace.Load(root, workspace.Options{Spec: spec.Options{Env: a.env}})
	if err != nil {
		return nil, err
	}
	subjects := map[string][]releases.CommitSubject{}
	for _, commit := range commits {
		if bumpSubject.MatchString(commit.Subject) {
			continue
		}
		for _, name := range touchedBy(w, top, commit) {
			subjects[name] = append(subjects[name], releases.CommitSubject{ID: commit.ID, Subject: commit.Subject})
		}
	}
	return subjects, nil
}

func touchedBy(w *workspace.Workspace, top string, commit git.Commit) (names []string) {
	for _, name := range commit.Paths {
		path := filepath.Join(top, name)
		if paths.Within(w.Path(workspace.RecordsDir), path) {
			continue
		}
		owners := w.Owners(path)
		for _, c := range w.All() {
			if path == workspace.BumpLogPath(c.Spec.Path) {
				owners = []*workspace.Component{c} // Others may share its folder.
			}
		}
		names = append(names, workspace.Names(owners)...)
		for _, c := range w.All() {
			if paths.Within(path, c.Dir) { // The path is a submodule's.
				names = append(names, c.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
