package pipeline

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/pipeline/internal/check"
	"github.com/caasrel/caasrel/pipeline/internal/pack"
	"github.com/caasrel/caasrel/pipeline/internal/pack/graph"
	"github.com/caasrel/caasrel/pipeline/internal/publish"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/pipeline/internal/read/published"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Publishing says where a release goes, and what signs it.
type Publishing = publish.Options

// BuildOptions describe one run of all five stages.
type BuildOptions struct {
	Options
	Kinds
	Checks
	Publishing
	// SourceRPMs adds a source RPM to the RPMs of each spec.
	SourceRPMs bool
	// Smoke boots the release before it is published, and installs it in each build root.
	Smoke bool
	// From, if set, is the record of the release that this one is a hotfix of. It
	// gives all but the named components and those that must follow them.
	From string
	// Rebuild builds what could have been reused, and fails if the bytes differ.
	Rebuild bool
}

// Result is a release that was built or merged.
type Result struct {
	*releases.Record
	// Dir is the output folder.
	Dir string `json:"-"`
	// Pushed counts the images that were new to the registry.
	Pushed int `json:"-"`
	// Artifacts says of each RPM and image whether it was built or reused.
	Artifacts []Artifact `json:"artifacts,omitempty"`
}

// Artifact is an RPM or an image of a release.
type Artifact = publish.Artifact

// Build makes, checks and publishes a release.
func Build(ctx context.Context, opts BuildOptions) (*Result, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	// To ask first whether each published image is whole would cost every build some round trips.
	first := attempt{}
	result, err := first.build(ctx, opts)
	if !first.reuses || !published.IsLost(err) {
		return result, err
	}
	progress.Notef(ctx, "%v\nStarting again, to make what a clean-up has taken.", err)
	second := attempt{probe: true}
	return second.build(ctx, opts)
}

// attempt is one pass through the five stages.
type attempt struct {
	// probe makes an image again if any part of the published one is gone.
	probe bool
	// reuses is set by build.
	reuses bool
}

func (a *attempt) build(ctx context.Context, opts BuildOptions) (*Result, error) {
	in, from, err := readForBuild(ctx, opts)
	if err != nil {
		return nil, err
	}
	defer in.close()
	wanted := in.wanted(opts.Kinds)
	wanted.RPMs = wanted.RPMs || opts.Repo || opts.SourceRPMs
	wanted.SourceRPMs = opts.SourceRPMs
	checks, err := opts.request(ctx, opts.Env, in)
	if err != nil {
		return nil, err
	}
	target, err := publish.Open(ctx, publish.Request{
		Options: opts.Publishing, Read: in.Release, Wanted: wanted, From: from, Env: opts.Env, Network: opts.Network,
		Sources: in.sources, Cache: in.cache, Scratch: in.scratch, Rebuild: opts.Rebuild, Holder: opts.Holder, Strict: opts.Strict,
	})
	if err != nil {
		return nil, err
	}
	defer target.Close()
	// Whoever names components asks for a part.
	if len(opts.Components) == 0 || from != nil {
		if err := target.RequireWhole(); err != nil {
			return nil, err
		}
	}
	if target.RemoteCache != nil && !opts.NoCache && !opts.Rebuild {
		in.cache.Remote = target.RemoteCache
	}
	if err := check.Descriptions(ctx, in.Workspace(), in.components); err != nil {
		return nil, err
	}
	found, err := findPublished(ctx, in, target, a.probe)
	if err != nil {
		return nil, err
	}
	a.reuses = found.Reuses()

	artifacts, err := packFor(ctx, in.packRequest(wanted), target, found)
	if err != nil {
		return nil, err
	}

	prepare := sync.OnceValues(func() (*publish.Prepared, error) { return target.Prepare(ctx, found, artifacts) })
	go prepare() //nolint:errcheck // It runs beside the checks, and the next call has its result.
	contents, checkErr := checkPacked(ctx, in, artifacts, checks)
	prepared, err := prepare()
	if err := cmp.Or(checkErr, err); err != nil {
		if in.holdsSecret {
			err = errors.Join(err, in.cache.EvictUsed())
		}
		return nil, err
	}
	if opts.Smoke {
		if err := smokeBuilt(ctx, in, artifacts, checks); err != nil {
			return nil, err
		}
	}

	if err := in.sources.Lock.Save(); err != nil {
		return nil, err
	}
	artifacts.KeepFor(in.cache, prepared.Digest())
	released, err := target.Release(ctx, prepared, contents.Defaults())
	if err != nil {
		return nil, err
	}
	return &Result{Record: released.Record, Dir: released.Dir, Pushed: released.Pushed, Artifacts: prepared.Artifacts()}, nil
}

// packFor renders and packs while the keys open, and stops if one does not.
func packFor(ctx context.Context, req pack.Request, target *publish.Target, found *published.Found) (artifacts *pack.Artifacts, err error) {
	req.Reused = found.Reused(target.Rebuild)
	req.Unreused = found.Unreused()
	req.Rebuild = target.Rebuild
	req.ExtraImages = slices.Concat(slices.Sorted(maps.Keys(found.Images)), slices.Sorted(maps.Keys(req.Reused.Images)))
	req.Earlier = target.Earlier(found)
	req.Published = target.Published(found)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return target.OpenKeys(!found.AllReused(req.RPMs)) })
	group.Go(func() error { return target.CheckRPMKey(ctx, found) })
	group.Go(func() (err error) {
		artifacts, err = renderAndPack(ctx, req)
		return err
	})
	err = group.Wait()
	return artifacts, err
}

// Step is one step of a build, with the names of those that it needs.
type Step = graph.Step

// Select returns the components that a build would make.
func Select(opts Options) ([]*workspace.Component, error) {
	release, err := read.Run(read.Request{Workspace: opts.Workspace, Arches: opts.Arches, Dists: opts.Dists})
	if err != nil {
		return nil, err
	}
	selected, err := release.Select(opts.Components)
	for i, c := range selected {
		selected[i] = release.First(c)
	}
	return selected, err
}

// Plan lists the steps that a build would run, each after those that it needs. It fetches and builds nothing.
func Plan(ctx context.Context, opts Options, kinds Kinds) ([]Step, error) {
	opts.NoCache = true
	in, err := readInputs(ctx, opts)
	if err != nil {
		return nil, err
	}
	defer in.close()
	plan, err := newPlan(ctx, in.packRequest(in.wanted(kinds)))
	if err != nil {
		return nil, err
	}
	return plan.Steps(), nil
}
