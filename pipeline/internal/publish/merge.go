package publish

import (
	"context"
	"strings"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/check"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Parts are output folders that are to become one release.
type Parts struct {
	Parts []*releases.Release
	// Workspace lends only its folder and its settings.
	Workspace *workspace.Workspace
	Env       []string
	Network   images.Network
	Options
}

// Merge joins parts that were built apart.
// It uses only a registry that the options name.
func Merge(ctx context.Context, p Parts) (*Published, error) {
	p.DryRun = p.Parts[0].DryRun
	if err := p.Validate(); err != nil {
		return nil, err
	}
	if cosign, _ := p.keyLocations(p.Workspace, p.Env); cosign == "" && p.Registry != "" && !p.NoSign && !p.DryRun {
		return nil, problem.Usage("there is no key to sign the release with").Hint("pass the parts' key as --key, or pass --no-sign")
	}
	to, err := p.destination(ctx, p.Repo || p.RPMKey != "")
	if err != nil {
		return nil, err
	}
	published := &Published{Dir: to.Dir}
	to.Pushed = published.setPushed
	published.Record, err = releases.Merge(ctx, p.Parts, p.Name, to)
	return published, err
}

func (p Parts) destination(ctx context.Context, needsRPMKey bool) (to releases.Destination, err error) {
	to = releases.Destination{History: p.history(p.Workspace), Repo: p.Repo, NoSign: p.NoSign, Partial: p.Partial, Named: p.Name != "" && !p.DryRun}
	to.Bundles = p.Bundles || p.Workspace.Config.Signing.Bundles
	if p.Registry != "" {
		if to.Registry, err = images.Registry(strings.TrimSuffix(p.Registry, "/"), p.Network); err != nil {
			return to, err
		}
	}
	k, err := p.openKeys(ctx, p.Workspace, p.Env, nil, needsRPMKey)
	to.Key = k.cosign
	to.RPMKey = k.rpm
	to.Trusted = k.trusted
	to.Revoked = k.revoked
	to.JudgeUpgrade = p.upgradeJudge(to)
	to.JudgeJoined = p.judgeJoined
	return to, err
}

// judgeJoined refuses RPMs that do not install together, which no part's build could see.
func (p Parts) judgeJoined(ctx context.Context, whole *releases.Draft) error {
	report, err := check.Joined(ctx, p.Workspace, whole)
	if err != nil {
		return err
	}
	check.Announce(ctx, report)
	return check.Refusal(report)
}
