package pipeline

import (
	"context"
	"slices"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/pipeline/internal/check"
	"github.com/caasrel/caasrel/pipeline/internal/check/smoke"
	"github.com/caasrel/caasrel/pipeline/internal/pack"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/pipeline/internal/read/published"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

// SmokeResult lists the steps that a booted release passed.
type SmokeResult = smoke.Result

// SmokeOptions describe a boot of the whole release on loopback.
type SmokeOptions struct {
	Options
	// ExtraVars are Ansible's: NAME=VALUE, YAML, JSON or @FILE.
	ExtraVars []string
	// From, if set, is the release to upgrade from. Its programs are run, so Trust must vouch for it.
	From  *releases.Release
	Trust releases.Trust
}

// Smoke packs the release, and boots its own control plane with the flags of its packed roles.
func Smoke(ctx context.Context, opts SmokeOptions) (SmokeResult, error) {
	in, err := readInputs(ctx, opts.Options)
	if err != nil {
		return SmokeResult{}, err
	}
	defer in.close()
	req, err := Checks{Site: Site{ExtraVars: opts.ExtraVars}}.request(ctx, opts.Env, in)
	if err != nil {
		return SmokeResult{}, err
	}
	if opts.From == nil {
		return smokeTest(ctx, in, nil, nil, req)
	}
	from, err := smokeOrigin(ctx, in, opts)
	if err != nil {
		return SmokeResult{}, err
	}
	return smokeTest(ctx, in, nil, from, req)
}

// smokeOrigin verifies the earlier release, and picks its RPMs for this machine. They
// are of the first wanted distribution that it has, or else of its own first.
func smokeOrigin(ctx context.Context, in *inputs, opts SmokeOptions) (*check.SmokeOrigin, error) {
	if len(opts.Trust.Keys) == 0 {
		return nil, problem.Usage("there is no key to verify %s with", opts.From.Path).Hint("pass --key with the cosign.pub of whoever built it")
	}
	err := progress.Do(ctx, "verify the earlier release", func(ctx context.Context) error {
		return opts.From.Verify(ctx, opts.Trust, false).Err()
	})
	if err != nil {
		return nil, err
	}
	dist := ""
	for _, name := range slices.Concat(opts.Dists, opts.From.Dists()) {
		if slices.Contains(opts.From.Dists(), name) {
			dist = name
			break
		}
	}
	origin := opts.From
	from := &check.SmokeOrigin{Release: origin, RPMs: map[string][]read.PublishedRPM{}}
	for _, c := range opts.From.Components {
		for _, rpm := range c.RPMs {
			if rpm.Dist == dist && (rpm.Arch == "noarch" || rpm.Arch == spec.HostArch().RPM) {
				chunks := published.Checked(in.cache, origin.Chunks(rpm))
				from.RPMs[c.Name] = append(from.RPMs[c.Name], read.PublishedRPM{FileName: rpm.FileName(), Chunks: chunks})
			}
		}
	}
	if len(from.RPMs) == 0 {
		return nil, problem.In(opts.From.Path, "the release has no RPMs for %s, and so no roles to boot", spec.HostArch().RPM).Hint("give --from the record of a whole release")
	}
	return from, nil
}

// smokeTest packs the whole release, unless artifacts are that already.
func smokeTest(ctx context.Context, in *inputs, artifacts *pack.Artifacts, from *check.SmokeOrigin, req check.Request) (result SmokeResult, err error) {
	components := slices.DeleteFunc(slices.Clone(in.Workspace().Components), func(c *workspace.Component) bool { return !in.Includes(c) })
	whole := pack.Wanted{Components: components, RPMs: true, Images: true}
	if artifacts == nil || !artifacts.Wanted.Covers(whole) {
		if _, err := in.rootLocker().Settle(ctx, in.inRoots(whole.Components)); err != nil {
			return result, err
		}
		if artifacts, err = in.packUnpublished(ctx, in.packRequest(whole)); err != nil {
			return result, err
		}
	}
	contents, err := readPacked(ctx, in, artifacts)
	if err != nil {
		return result, err
	}
	return check.Smoke(ctx, contents, from, req)
}
