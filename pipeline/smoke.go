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

// SmokeResult lists the steps that a release passed.
type SmokeResult = smoke.Result

// SmokeOptions describe a boot of the whole release on loopback, or its installation.
type SmokeOptions struct {
	Options
	// ExtraVars are Ansible's: NAME=VALUE, YAML, JSON or @FILE.
	ExtraVars []string
	// VaultPasswordFiles are those of a Site.
	VaultPasswordFiles []string
	// Install rehearses the RPMs in each build root, and boots nothing.
	Install bool
	// From, if set, is the release to upgrade from. Its programs are run, so Trust must vouch for it.
	From  *releases.Release
	Trust releases.Trust
}

// Smoke packs the release, and boots its own control plane with the flags of its packed roles.
// With Install, it has each build root install the RPMs instead.
func Smoke(ctx context.Context, opts SmokeOptions) (SmokeResult, error) {
	in, err := readInputs(ctx, opts.Options)
	if err != nil {
		return SmokeResult{}, err
	}
	defer in.close()
	if opts.Install && !in.installs() {
		return SmokeResult{}, problem.Usage("there is no build root to install the release in, for %s", spec.HostArch().RPM).
			Hint("name a distribution under `dists`, and its image under `buildRoots` in %s; --arch must include this machine's", workspace.ConfigName)
	}
	req, err := Checks{Site: Site{ExtraVars: opts.ExtraVars, VaultPasswordFiles: opts.VaultPasswordFiles}}.request(ctx, opts.Env, in)
	if err != nil {
		return SmokeResult{}, err
	}
	if err := opts.verifyFrom(ctx); err != nil {
		return SmokeResult{}, err
	}
	if opts.Install {
		artifacts, err := packWhole(ctx, in, nil, Kinds{RPMs: true})
		if err != nil {
			return SmokeResult{}, err
		}
		return rehearseInstall(ctx, in, artifacts, opts.From)
	}
	var from *check.SmokeOrigin
	if opts.From != nil {
		if from, err = smokeOrigin(in, opts); err != nil {
			return SmokeResult{}, err
		}
	}
	artifacts, err := packWhole(ctx, in, nil, Kinds{})
	if err != nil {
		return SmokeResult{}, err
	}
	contents, err := readPacked(ctx, in, artifacts)
	if err != nil {
		return SmokeResult{}, err
	}
	result, err := check.Smoke(ctx, contents, from, req)
	return result, req.Site.Vault.MaskError(err)
}

func (opts SmokeOptions) verifyFrom(ctx context.Context) error {
	if opts.From == nil {
		return nil
	}
	if len(opts.Trust.Keys) == 0 {
		return problem.Usage("there is no key to verify %s with", opts.From.Path).Hint("pass --key with the cosign.pub of whoever built it")
	}
	return progress.Do(ctx, "verify the earlier release", func(ctx context.Context) error {
		return opts.From.VerifyAsPredecessor(ctx, opts.Trust)
	})
}

// smokeOrigin picks the earlier release's RPMs for this machine. They
// are of the first wanted distribution that it has, or else of its own first.
func smokeOrigin(in *inputs, opts SmokeOptions) (*check.SmokeOrigin, error) {
	dist := ""
	for _, name := range slices.Concat(opts.Dists, opts.From.Dists()) {
		if slices.Contains(opts.From.Dists(), name) {
			dist = name
			break
		}
	}
	from := &check.SmokeOrigin{Release: opts.From, RPMs: in.rpmsByComponent(opts.From, dist)}
	if len(from.RPMs) == 0 {
		return nil, problem.In(opts.From.Path, "the release has no RPMs for %s, and so no roles to boot", spec.HostArch().RPM).Hint("give --from the record of a whole release")
	}
	return from, nil
}

// rpmsByComponent returns a release's packages for a distribution on this machine.
func (in *inputs) rpmsByComponent(release *releases.Release, dist string) map[string][]read.PublishedRPM {
	rpms := map[string][]read.PublishedRPM{}
	for _, c := range release.Components {
		for _, rpm := range c.RPMs {
			if rpm.Dist == dist && isForHost(rpm.FileName()) {
				chunks := published.Checked(in.cache, release.Chunks(rpm))
				rpms[c.Name] = append(rpms[c.Name], read.PublishedRPM{FileName: rpm.FileName(), Chunks: chunks})
			}
		}
	}
	return rpms
}

// smokeBuilt installs a build's release where there is a build root, and boots it. If it
// is installed, it need not have a control plane.
func smokeBuilt(ctx context.Context, in *inputs, artifacts *pack.Artifacts, req check.Request) error {
	artifacts, err := packWhole(ctx, in, artifacts, Kinds{})
	if err != nil {
		return err
	}
	contents, err := readPacked(ctx, in, artifacts)
	if err != nil {
		return err
	}
	if in.installs() {
		if _, err := rehearseInstall(ctx, in, artifacts, nil); err != nil {
			return err
		}
		if boots, err := contents.HasControlPlane(req); err != nil {
			return req.Site.Vault.MaskError(err)
		} else if !boots {
			progress.Notef(ctx, "not booted: the release has no Kubernetes")
			return nil
		}
	}
	_, err = check.Smoke(ctx, contents, nil, req)
	return req.Site.Vault.MaskError(err)
}

// packWhole packs the whole release, unless artifacts are that already.
func packWhole(ctx context.Context, in *inputs, artifacts *pack.Artifacts, kinds Kinds) (*pack.Artifacts, error) {
	whole := in.wanted(kinds)
	whole.Components = slices.DeleteFunc(slices.Clone(in.Workspace().Components), func(c *workspace.Component) bool { return !in.Includes(c) })
	if artifacts != nil && artifacts.Wanted.Covers(whole) {
		return artifacts, nil
	}
	if _, err := in.rootLocker().Settle(ctx, in.inRoots(whole.Components)); err != nil {
		return nil, err
	}
	return in.packUnpublished(ctx, in.packRequest(whole))
}
