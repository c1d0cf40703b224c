package publish

import (
	"context"
	"strings"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/keyfile"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Merge joins parts that were built apart, and returns the record and the output folder.
// It uses only a registry that the options name.
func Merge(ctx context.Context, parts []*releases.Release, w *workspace.Workspace, env []string, network images.Network, o Options) (*releases.Record, string, error) {
	o.DryRun = parts[0].DryRun
	if err := o.Validate(); err != nil {
		return nil, "", err
	}
	to := releases.Destination{History: o.history(w), Repo: o.Repo, Named: o.Name != "" && !o.DryRun}
	cosign, rpm := o.keyLocations(w, env)
	var err error
	if o.Registry != "" {
		if cosign == "" && !o.NoSign && !o.DryRun {
			return nil, "", problem.Usage("there is no key to sign the release with").Hint("pass the parts' key as --key, or pass --no-sign")
		}
		if to.Registry, err = images.Registry(strings.TrimSuffix(o.Registry, "/"), network); err != nil {
			return nil, "", err
		}
	}
	if cosign != "" {
		if to.Key, err = keyfile.Cosign(env, cosign, nil); err != nil {
			return nil, "", err
		}
	}
	if rpm != "" && o.Repo {
		if to.RPMKey, err = keyfile.RPM(env, rpm); err != nil {
			return nil, "", err
		}
	}
	if to.Trusted, err = trustedKeys(w, env, to.Key); err != nil {
		return nil, "", err
	}
	record, err := releases.Merge(ctx, parts, o.Name, to)
	return record, to.Dir, err
}
