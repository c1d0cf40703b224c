package pipeline

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/publish"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/pipeline/internal/read/published"
	"github.com/caasrel/caasrel/pipeline/internal/render"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

// readForBuild reads the workspace. For a hotfix it also opens the earlier release,
// whose architectures and distributions then count.
func readForBuild(ctx context.Context, opts BuildOptions) (*inputs, *releases.Release, error) {
	if opts.From == "" {
		in, err := readInputs(ctx, opts.Options)
		if err == nil {
			in.components = in.WithBuildRequired(in.components)
		}
		return in, nil, err
	}
	if len(opts.Components) == 0 {
		return nil, nil, problem.Usage("--from needs the components to build").Hint("name them: caasrel build NAME --from RECORD")
	}
	network := opts.Network
	network.Offline = false
	from, err := releases.Open(ctx, opts.From, releases.Options{Network: network})
	if err != nil {
		return nil, nil, err
	}
	named, err := opts.Workspace.Select(opts.Components)
	if err != nil {
		return nil, nil, err
	}
	built, err := published.Hotfix(opts.Workspace, named, from)
	if err != nil {
		return nil, nil, err
	}
	opts.Components = workspace.Names(built)
	if len(opts.Dists) == 0 {
		opts.Dists = from.Dists()
	}
	if len(opts.Arches) == 0 {
		if opts.Arches, err = archesOf(from); err != nil {
			return nil, nil, err
		}
	}
	if err := refuseOtherTargets(opts, from); err != nil {
		return nil, nil, err
	}
	in, err := readInputs(ctx, opts.Options)
	return in, from, err
}

// refuseOtherTargets keeps a hotfix whole: what it takes exists only for the release's own
// distributions and architectures, and what it builds must exist for all of them.
func refuseOtherTargets(opts BuildOptions, from *releases.Release) error {
	dists, err := read.Dists(opts.Workspace, opts.Dists)
	if err != nil {
		return err
	}
	var arches []string
	for _, arch := range opts.Arches {
		arches = append(arches, arch.Go)
	}
	fits := func(ours, theirs []string) bool {
		// A part is for merge to complete.
		return isSubset(ours, theirs) && (opts.NoPush || isSubset(theirs, ours))
	}
	const refusal = "%s is for %s, so its hotfix cannot be for %s"
	if !fits(dists, from.Dists()) {
		theirs := cmp.Or(strings.Join(from.Dists(), ","), "no distribution")
		return problem.Usage(refusal, from.Path, theirs, strings.Join(dists, ",")).
			Hint("leave out --dist, and dists in caasrel.yaml; or build a whole release, without --from")
	}
	if len(from.Arches()) > 0 && !fits(arches, from.Arches()) {
		return problem.Usage(refusal, from.Path, strings.Join(from.Arches(), ","), strings.Join(arches, ",")).
			Hint("leave out --arch; or build each architecture with --no-push, and merge the parts")
	}
	return nil
}

func isSubset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(s string) bool { return !slices.Contains(all, s) })
}

func archesOf(release *releases.Release) (arches []spec.Arch, err error) {
	for _, name := range release.Arches() {
		arch, err := spec.ParseArch(name)
		if err != nil {
			return nil, err
		}
		arches = append(arches, arch)
	}
	return arches, nil
}

// findPublished ends the read stage: it finds what need not be built or fetched.
func findPublished(ctx context.Context, in *inputs, target *publish.Target, probe bool) (*published.Found, error) {
	if err := target.VerifyFrom(ctx); err != nil {
		return nil, err
	}
	go target.OpenKeys(false) //nolint:errcheck // Whoever needs them waits, and gets the error.
	target.Prefetch(ctx, in.components, slices.Collect(maps.Values(in.sources.Lock.Pins().Files)))
	in.sources.Recovery = published.Recovery{History: target.History, Trusted: target.Trusted, Cache: in.cache}
	in.sources.Identify(ctx, in.Release, in.components, target.Wanted.RPMs)
	request := published.Request{
		Hasher:     read.Hasher{Release: in.Release, Cache: in.cache, Render: render.Template, Pin: in.sources.Pin},
		Components: in.components, RPMs: target.Wanted.RPMs, Images: target.Wanted.Images,
		History: target.History, Trusted: target.Trusted, DryRun: target.DryRun, Ignore: target.Overwrite,
		Sources: in.sources, From: target.From, Probe: probe,
		Missing: func() {
			go target.OpenKeys(true)               //nolint:errcheck // As above.
			go in.Workspace().BareSandbox().Kind() //nolint:errcheck // The first script then need not wait for the trial.
		},
	}
	find := func() (*published.Found, error) { return published.Find(ctx, request) }
	found, err := in.findWithInstalls(ctx, func() (*published.Found, error) { return in.findWithRoots(ctx, target.Wanted, find) })
	return found, target.Explain(err, nil)
}
