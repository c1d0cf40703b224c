package pipeline

import (
	"context"

	"github.com/caasrel/caasrel/pipeline/internal/check"
	"github.com/caasrel/caasrel/pipeline/internal/check/smoke"
	"github.com/caasrel/caasrel/pipeline/internal/pack"
)

// SmokeResult lists the steps that a booted release passed.
type SmokeResult = smoke.Result

// SmokeOptions describe a boot of the whole release on loopback.
type SmokeOptions struct {
	Options
	// ExtraVars are Ansible's: NAME=VALUE, YAML, JSON or @FILE.
	ExtraVars []string
}

// Smoke packs the release, and boots its own etcd and API server with the flags of its packed roles.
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
	return smokeTest(ctx, in, nil, req)
}

// smokeTest packs the whole release, unless artifacts are that already.
func smokeTest(ctx context.Context, in *inputs, artifacts *pack.Artifacts, req check.Request) (result SmokeResult, err error) {
	whole := pack.Wanted{Components: in.Workspace().Components, RPMs: true, Images: true}
	if artifacts == nil || !artifacts.Wanted.Covers(whole) {
		if artifacts, err = renderAndPack(ctx, in.packRequest(whole)); err != nil {
			return result, err
		}
	}
	contents, err := readPacked(ctx, in, artifacts)
	if err != nil {
		return result, err
	}
	return check.Smoke(ctx, contents, req)
}
