package publish

import (
	"context"

	"github.com/caasrel/caasrel/internal/keyfile"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Merge joins parts that were built apart, and returns the record and the output folder.
func Merge(ctx context.Context, parts []*releases.Release, w *workspace.Workspace, env []string, o Options) (*releases.Record, string, error) {
	o.DryRun = parts[0].DryRun
	to := releases.Destination{History: o.history(w), Repo: o.Repo, Named: o.Name != "" && !o.DryRun}
	cosign, rpm := o.keyLocations(w, env)
	var err error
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
