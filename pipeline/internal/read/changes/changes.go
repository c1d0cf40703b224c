// Package changes tells which components need a bump: it compares their inputs
// and versions with those of an earlier commit.
package changes

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/git"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/pipeline/internal/read/sources"
	"github.com/caasrel/caasrel/spec/rpm/rpmver"
	"github.com/caasrel/caasrel/spec/workspace"
)

// State says how a component differs from the base.
type State string

// The states. Scripts read them, in the output of list and show.
const (
	Unknown   State = "unknown"
	Unchanged State = "unchanged"
	New       State = "new"
	Bumped    State = "bumped"
	NeedsBump State = "needs-bump"
)

// Change is one component's difference from the base.
type Change struct {
	Component *workspace.Component
	State     State
	// Was is the version at the base.
	Was rpmver.EVR
	// Inputs names what changed, for NeedsBump.
	Inputs []string
	// Err says why the state is Unknown.
	Err error
}

// Report has a change for each component of the release.
type Report struct {
	Ref     string
	Changes []Change
}

// Of returns a component's change.
func (r Report) Of(c *workspace.Component) Change {
	if i := slices.IndexFunc(r.Changes, func(change Change) bool { return change.Component == c }); i >= 0 {
		return r.Changes[i]
	}
	return Change{Component: c, State: Unknown}
}

// Renderer renders a template with no image built.
type Renderer func(*workspace.Workspace, *workspace.Template) (string, error)

// Since compares the work tree with the last commit that HEAD shares with ref.
func Since(ctx context.Context, repo git.Repo, w *workspace.Workspace, ref string, render Renderer) (Report, error) {
	each := func(state State, err error) Report {
		r := Report{Ref: ref}
		for _, c := range w.Components {
			r.Changes = append(r.Changes, Change{Component: c, State: state, Err: err})
		}
		return r
	}
	if err := checkTracked(ctx, repo, w); err != nil {
		return Report{}, err
	}
	if ref == "HEAD" && repo.Present() && repo.Clean(ctx) {
		return each(Unchanged, nil), nil
	}
	var err error
	if repo.Dir, err = repo.Top(ctx); err != nil {
		return Report{}, err
	}
	commit, err := repo.MergeBase(ctx, ref)
	if err != nil {
		return Report{}, err
	} else if commit == "" {
		return each(New, nil), nil
	}
	touched, err := repo.Touched(ctx, commit)
	if err != nil {
		return Report{}, err
	} else if len(touched) == 0 {
		return each(Unchanged, nil), nil
	}
	dir, remove, err := safefile.Scratch()
	if err != nil {
		return Report{}, err
	}
	defer remove()
	now := side{w: w, top: repo.Dir, touched: touched, render: render}
	base := side{ref: ref, touched: touched, render: render}
	if base.top, err = extract(ctx, repo, commit, dir); err != nil {
		return Report{}, err
	}
	if err := (comparison{base, now}).addSubmodules(ctx, repo, commit, ""); err != nil {
		return each(Unknown, base.unreadable(err)), nil
	}
	if base.w, err = loadBase(now, base.top, commit); err != nil {
		return each(Unknown, base.unreadable(err)), nil
	}
	if now.lock, err = sources.ReadLock(w.Path(workspace.LockName)); err != nil {
		return Report{}, err
	}
	if base.lock, err = sources.ReadLock(base.w.Path(workspace.LockName)); err != nil {
		return each(Unknown, base.unreadable(err)), nil
	}
	r := Report{Ref: ref}
	for _, c := range w.Components {
		r.Changes = append(r.Changes, comparison{base, now}.of(ctx, c))
	}
	return r, context.Cause(ctx)
}

// namedAtMost keeps a finding readable when a whole folder changes.
const namedAtMost = 20

// Forgotten returns the error for a component that needs a bump, or else nil.
func (r Report) Forgotten(c *workspace.Component) error {
	change := r.Of(c)
	if change.State != NeedsBump {
		return nil
	}
	names := strings.Join(change.Inputs[:min(len(change.Inputs), namedAtMost)], ", ")
	if more := len(change.Inputs) - namedAtMost; more > 0 {
		names += fmt.Sprintf(" and %d more", more)
	}
	at, version := cmp.Or(c.Release.Pos, problem.Pos{File: c.Spec.Path}), c.Spec.Main().EVR()
	if change.fell() {
		return at.Errorf("%s changed since %s, and its version fell from %s to %s: %s", c.Name, r.Ref, change.Was, version, names).
			Hint("set a version above %s, with a higher release or Epoch", change.Was)
	}
	return at.Errorf("%s changed since %s, but is still %s: %s", c.Name, r.Ref, version, names).
		Hint("run `caasrel bump --changed --base %s`", r.Ref)
}

func (c Change) fell() bool { return c.Component.Spec.Main().EVR().Compare(c.Was) < 0 }
