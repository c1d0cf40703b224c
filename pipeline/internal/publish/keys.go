package publish

import (
	"cmp"
	"context"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/releases/keys"
	"github.com/caasrel/caasrel/releases/keys/pgp"
	"github.com/caasrel/caasrel/spec/workspace"
)

// keySet has the signing keys. Either may be nil.
type keySet struct {
	cosign *images.Key
	rpm    *pgp.Key
	// trusted are the keys whose releases are reused: the signing key, and those of signing.trust.
	trusted []*images.PublicKey
	revoked releases.Revoked
	// throwaway is set if cosign was made for this dry run.
	throwaway bool
}

// keyLocations takes each key from the options, else the environment, else the
// workspace. A dry run ignores all but the options.
func (o Options) keyLocations(w *workspace.Workspace, env []string) (cosign, rpm string) {
	if o.DryRun || o.NoSign {
		return o.Key, o.RPMKey
	}
	signing := w.Config.Signing
	cosign = cmp.Or(o.Key, process.Getenv(env, keys.CosignVariable), keys.From(w.Root, signing.Key))
	rpm = cmp.Or(o.RPMKey, process.Getenv(env, keys.RPMVariable), keys.From(w.Root, signing.RPMKey))
	return cosign, rpm
}

// Trusted waits for the keys, and returns those whose signatures count.
func (t *Target) Trusted() ([]*images.PublicKey, error) {
	k, err := t.openedKeys()
	return k.trusted, err
}

// OpenKeys waits for the keys. Decrypting takes a while, so it is left out if there will be nothing to sign.
func (t *Target) OpenKeys(willSign bool) error {
	k, err := t.openedKeys()
	if err != nil || k.cosign == nil || !willSign {
		return err
	}
	return images.WaitForKey(k.cosign)
}

// openKeys opens the keys that the options, the environment and the workspace name. cache may be nil.
func (o Options) openKeys(ctx context.Context, w *workspace.Workspace, env []string, cache *store.Store, needsRPMKey bool) (k keySet, err error) {
	cosign, rpm := o.keyLocations(w, env)
	if cosign != "" {
		if k.cosign, err = keys.Cosign(ctx, env, cosign, cache); err != nil {
			return k, err
		}
		k.trusted = append(k.trusted, k.cosign.PublicKey)
	}
	if rpm != "" && needsRPMKey {
		if k.rpm, err = keys.RPM(ctx, env, rpm); err != nil {
			return k, err
		}
	}
	for _, location := range o.trustLocations(w) {
		key, err := keys.Public(ctx, env, location)
		if err != nil {
			return k, err
		}
		k.trusted = append(k.trusted, key)
	}
	if k.revoked, err = o.openRevoked(w, env); err != nil {
		return k, err
	}
	k.trusted = slices.DeleteFunc(k.trusted, k.revoked.Has)
	return k, k.revoked.CheckSigners(k.cosign, k.rpm)
}

func (o Options) openRevoked(w *workspace.Workspace, env []string) (revoked releases.Revoked, err error) {
	locations := slices.Clone(o.Revoked)
	for _, location := range w.Config.Signing.Revoked {
		locations = append(locations, keys.From(w.Root, location))
	}
	revoked.Keys, revoked.RPMKeys, err = keys.Revoked(env, locations)
	return revoked, err
}

func (o Options) trustLocations(w *workspace.Workspace) []string {
	locations := slices.Clone(o.Trust)
	for _, location := range w.Config.Signing.Trust {
		if o.DryRun && keys.InKMS(location) {
			continue // A dry run needs no credentials, and leaves no trace in a KMS's audit log.
		}
		locations = append(locations, keys.From(w.Root, location))
	}
	return locations
}

// unusedSigners returns the public halves of the configured keys that this build does not sign
// with, but must still trust. It opens no private key.
func (t *Target) unusedSigners() []string {
	w := t.workspace()
	switch {
	case t.DryRun && t.From != nil:
		return t.publicHalves(t.configuredSigners())
	case t.NoSign && !t.DryRun:
		return t.publicHalves([]string{keys.From(w.Root, w.Config.Signing.Key)})
	}
	return nil
}

func (t *Target) configuredSigners() []string {
	w := t.workspace()
	return []string{process.Getenv(t.Env, keys.CosignVariable), keys.From(w.Root, w.Config.Signing.Key)}
}

func (t *Target) publicHalves(signers []string) (locations []string) {
	for _, location := range signers {
		if public := keys.PublicFile(t.Env, location); public != "" {
			locations = append(locations, public)
		}
	}
	return locations
}

// keysForBuild gives a dry run with no key a throwaway one.
func (t *Target) keysForBuild(ctx context.Context) (keySet, error) {
	k, err := t.openKeys(ctx, t.workspace(), t.Env, t.Cache, t.Wanted.RPMs)
	if err != nil || k.cosign != nil || !t.DryRun || t.NoSign {
		return k, err
	}
	if k.cosign, err = images.ThrowawayKey(); err != nil {
		return k, err
	}
	k.throwaway = true
	k.trusted = append(k.trusted, k.cosign.PublicKey)
	return k, nil
}
