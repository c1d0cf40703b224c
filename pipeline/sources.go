package pipeline

import (
	"context"

	"github.com/caasrel/caasrel/internal/git"
	"github.com/caasrel/caasrel/internal/web"
	"github.com/caasrel/caasrel/pipeline/internal/read/changes"
	"github.com/caasrel/caasrel/pipeline/internal/read/sources"
	"github.com/caasrel/caasrel/pipeline/internal/render"
	"github.com/caasrel/caasrel/spec/workspace"
)

// ErrNoUpstream is in the chain of an error about a component that names no upstream.
var ErrNoUpstream = sources.ErrNoUpstream

// ErrNoMatch is in the chain of an error about a constraint that allows no
// listed version at or above the component's.
var ErrNoMatch = sources.ErrNoMatch

// Newer lists the upstream versions that a component may rise to, oldest first.
func Newer(ctx context.Context, opts Options, c *workspace.Component) ([]string, error) {
	client, err := web.New(opts.Network)
	if err != nil {
		return nil, err
	}
	fetcher := sources.Fetcher{Workspace: opts.Workspace, Client: client}
	return fetcher.Newer(ctx, c)
}

// Changes say of each component whether it needs a bump.
type Changes = changes.Report

// Change is one component's difference from an earlier commit.
type Change = changes.Change

// State says how a component differs from an earlier commit.
type State = changes.State

// The states.
const (
	Unknown   = changes.Unknown
	Unchanged = changes.Unchanged
	New       = changes.New
	Bumped    = changes.Bumped
	NeedsBump = changes.NeedsBump
)

// ChangesSince compares the workspace with the last commit that HEAD shares with a git reference.
func ChangesSince(ctx context.Context, opts Options, ref string) (Changes, error) {
	repo := git.Repo{Dir: opts.Workspace.Root, Env: opts.Env}
	return changes.Since(ctx, repo, opts.Workspace, ref, render.Draft)
}
