package publish

import (
	"cmp"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/keyfile"
	"github.com/caasrel/caasrel/internal/pgp"
	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/spec/workspace"
)

// keys are the signing keys. Either may be nil.
type keys struct {
	cosign *images.Key
	rpm    *pgp.Key
	// trusted are the keys whose releases are reused: the signing key, and those of signing.trust.
	trusted []*images.PublicKey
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
	return k.cosign.Ready()
}

// trustedKeys returns the signing key, which may be nil, and those that the workspace trusts.
func trustedKeys(w *workspace.Workspace, env []string, signing *images.Key) (trusted []*images.PublicKey, err error) {
	if signing != nil {
		trusted = append(trusted, signing.PublicKey)
	}
	for _, location := range w.Config.Signing.Trust {
		key, err := keyfile.Public(env, keyfile.From(w.Root, location))
		if err != nil {
			return nil, err
		}
		trusted = append(trusted, key)
	}
	return trusted, nil
}

func (t *Target) openKeys(cosign, rpm string) (k keys, err error) {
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
	k.trusted, err = trustedKeys(t.workspace(), t.Env, k.cosign)
	return k, err
}
