package pipeline

import (
	"context"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/publish"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/workspace"
)

// MergeOptions describe the joining of parts that were built apart.
type MergeOptions struct {
	// Parts are records, or output folders.
	Parts []string
	// Dir is where to look for a workspace, which lends only its folder and its keys.
	Dir     string
	Env     []string
	Network images.Network
	Publishing
}

// Merge verifies parts, and publishes the release that one build of them all would have made.
func Merge(ctx context.Context, opts MergeOptions) (*Result, error) {
	return join(ctx, opts, publish.Merge)
}

// Publish checks parts that were built with NoSign, signs them, and publishes
// the release that one signed build would have made. It runs nothing from them.
func Publish(ctx context.Context, opts MergeOptions) (*Result, error) {
	return join(ctx, opts, publish.Sign)
}

func join(ctx context.Context, opts MergeOptions, publishParts func(context.Context, publish.Parts) (*publish.Published, error)) (*Result, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	if len(opts.Parts) == 0 {
		return nil, problem.Usage("there is nothing to merge").Hint("name the parts' output folders")
	}
	var parts []*releases.Release
	for _, path := range opts.Parts {
		part, err := releases.Open(ctx, path, releases.Options{Network: opts.Network})
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	w := &workspace.Workspace{Root: opts.Dir}
	if root, err := workspace.FindRoot(opts.Dir); err == nil {
		w.Root = root
		if w.Config, err = workspace.ReadConfig(root); err != nil {
			return nil, err
		}
	}
	published, err := publishParts(ctx, publish.Parts{Parts: parts, Workspace: w, Env: opts.Env, Network: opts.Network, Options: opts.Publishing})
	if err != nil {
		return nil, err
	}
	return &Result{Record: published.Record, Dir: published.Dir, Pushed: published.Pushed}, nil
}
