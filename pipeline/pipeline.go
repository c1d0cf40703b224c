// Package pipeline makes a release in five stages: read, render, pack, check and
// publish. Build runs them all, and the other functions stop earlier.
package pipeline

import (
	"cmp"
	"context"
	"runtime"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/internal/web"
	"github.com/caasrel/caasrel/pipeline/internal/pack"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/pipeline/internal/read/sources"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Options say what to work on, and what with.
type Options struct {
	// Workspace may be nil only where a function is given single files.
	Workspace *workspace.Workspace
	// Components names those to work on. The default is all.
	Components []string
	// Arches are the architectures. The default is the one that the workspace was read for.
	Arches []spec.Arch
	// Dists are the distributions to build RPMs for, such as el9. The default is the workspace's.
	Dists []string
	// Env is the caller's environment, with the keys' passwords and
	// SOURCE_DATE_EPOCH. A spec's scripts get the workspace's instead.
	Env []string
	// CacheDir keeps results between runs. With none, nothing is kept.
	CacheDir string
	// NoCache uses no earlier result, and keeps none.
	NoCache bool
	// NoCheck skips each spec's %check, as rpmbuild's --nocheck does.
	NoCheck bool
	// Locked refuses a source that the lock lacks.
	Locked bool
	// NoDeps builds a spec whatever its BuildRequires say, as rpmbuild's --nodeps does.
	NoDeps bool
	// Jobs is how many steps run at once. The default is twice the cores.
	Jobs    int
	Network images.Network
	// Holder, if set, has the folders that the caller has locked, so that a build can write to one of them.
	Holder *safefile.Holder
}

// Kinds chooses among a release's artifacts. The zero value means all.
type Kinds struct{ RPMs, Images bool }

// inputs is the result of the read stage, with the means to fetch and keep files.
type inputs struct {
	*read.Release
	components []*workspace.Component
	sources    *sources.Fetcher
	cache      *store.Store
	jobs       int
	noDeps     bool
	scratch    string
	env        []string
	// holdsSecret is set once the checks have refused a secret in what was packed.
	holdsSecret bool
	noCheck     bool
	// close removes the scratch folder.
	close func()
}

func readInputs(ctx context.Context, opts Options) (*inputs, error) {
	if opts.Jobs < 0 {
		return nil, problem.Usage("--jobs cannot be negative").Hint("pass 1 or more")
	}
	release, err := read.Run(read.Request{
		Workspace: opts.Workspace, Arches: opts.Arches, Dists: opts.Dists,
		SourceDateEpoch: process.Getenv(opts.Env, "SOURCE_DATE_EPOCH"),
	})
	if err != nil {
		return nil, err
	}
	w := release.Workspace()
	components, err := release.Select(opts.Components)
	if err != nil {
		return nil, err
	}
	client, err := web.New(opts.Network)
	if err != nil {
		return nil, err
	}
	lock, err := sources.ReadLock(w.Path(workspace.LockName))
	if err != nil {
		return nil, err
	}
	lock.UseRoots(w)
	in := &inputs{Release: release, components: components, env: opts.Env, jobs: cmp.Or(opts.Jobs, 2*runtime.GOMAXPROCS(0))}
	in.noCheck = opts.NoCheck
	in.noDeps = opts.NoDeps
	if in.scratch, in.close, err = safefile.Scratch(); err != nil {
		return nil, err
	}
	in.cache = store.Open(ctx, cmp.Or(opts.CacheDir, in.scratch), in.scratch, opts.NoCache)
	in.sources = &sources.Fetcher{Workspace: w, Release: release, Lock: lock, Cache: in.cache, Client: client, Locked: opts.Locked}
	return in, nil
}

func (in *inputs) wanted(kinds Kinds) pack.Wanted {
	return pack.Wanted{Components: in.components, RPMs: kinds.RPMs || !kinds.Images, Images: kinds.Images || !kinds.RPMs}
}

func (in *inputs) packRequest(wanted pack.Wanted) pack.Request {
	return pack.Request{Release: in.Release, Wanted: wanted, Sources: in.sources, Cache: in.cache, Scratch: in.scratch, Jobs: in.jobs, NoCheck: in.noCheck, NoDeps: in.noDeps}
}

// renderAndPack runs the two stages, which interleave because a template may hold an image's digest.
func renderAndPack(ctx context.Context, req pack.Request) (*pack.Artifacts, error) {
	plan, err := newPlan(ctx, req)
	if err != nil {
		return nil, err
	}
	return plan.Run(ctx)
}

func newPlan(ctx context.Context, req pack.Request) (*pack.Plan, error) {
	plan, err := pack.NewPlan(req)
	if err != nil {
		return nil, err
	}
	for _, warning := range plan.Warnings {
		progress.Notef(ctx, "warning: %v", warning)
	}
	return plan, nil
}

// Mask returns a function that takes a workspace's secrets out of a text: the values
// of passEnv, and the passwords and tokens of its URLs. Use it on what you show.
func Mask(w *workspace.Workspace) func(string) string { return read.Secrets(w).Mask }
