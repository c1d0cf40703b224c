package publish

import (
	"cmp"
	"context"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/keyfile"
	"github.com/caasrel/caasrel/internal/pgp"
	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/workspace"
)

// keys are the signing keys. Either may be nil.
type keys struct {
	cosign *images.Key
	rpm    *pgp.Key
}

// keyLocations takes each key from the options, else the environment, else the
// workspace. A dry run ignores all but the options.
func (o Options) keyLocations(w *workspace.Workspace, env []string) (cosign, rpm string) {
	if o.DryRun || o.NoSign {
		return o.Key, o.RPMKey
	}
	signing := w.Config.Signing
	cosign = cmp.Or(o.Key, process.Getenv(env, keyfile.CosignVariable), keyfile.From(w.Root, signing.Key))
	rpm = cmp.Or(o.RPMKey, process.Getenv(env, keyfile.RPMVariable), keyfile.From(w.Root, signing.RPMKey))
	return cosign, rpm
}

// OpenKeys waits for the keys.
func (t *Target) OpenKeys() error {
	_, err := t.keys()
	return err
}

func (t *Target) openKeys(ctx context.Context, cosign, rpm string) (k keys, err error) {
	if cosign != "" {
		k.cosign, err = keyfile.Cosign(t.Env, cosign, t.Cache)
	} else if t.DryRun && !t.NoSign {
		k.cosign, err = images.ThrowawayKey()
	}
	if err != nil {
		return k, err
	}
	if rpm != "" && t.Wanted.RPMs {
		if k.rpm, err = keyfile.RPM(t.Env, rpm); err != nil {
			return k, err
		}
	}
	if k.cosign != nil && t.willSign(ctx) {
		err = k.cosign.Ready()
	}
	return k, err
}

// willSign guesses, before any work, whether there will be something to sign.
func (t *Target) willSign(ctx context.Context) bool {
	return t.registry == nil || slices.ContainsFunc(t.Wanted.Components, func(c *workspace.Component) bool {
		digest, err := t.registry.Resolve(ctx, releases.MarkerRepository, markerTag(read.Variant{Workspace: t.workspace(), Component: c}, ""))
		return digest == "" && err == nil
	})
}
