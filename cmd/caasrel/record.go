package main

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/releases/keys"
	"github.com/caasrel/caasrel/spec/workspace"
)

// verifyFlags are for commands that start by verifying a record.
type verifyFlags struct {
	keys, approvers, revoked []string
	dir                      string
}

func (a *app) addVerifyFlags(cmd *cobra.Command, f *verifyFlags) {
	a.addTrustFlags(cmd, f)
	cmd.Flags().StringVar(&f.dir, "dir", "", "find the release's files in `DIR`")
}

func (a *app) addTrustFlags(cmd *cobra.Command, f *verifyFlags) {
	a.addNetworkFlags(cmd)
	cmd.Flags().StringArrayVar(&f.keys, "key", nil, "trust this cosign `KEY`: file, env://NAME or KMS; repeatable")
	addRevokedFlag(cmd, &f.revoked)
}

func addRevokedFlag(cmd *cobra.Command, locations *[]string) {
	cmd.Flags().StringArrayVar(locations, "revoked", nil, "refuse what this stolen public `KEY` signed; repeatable")
}

// recordPath resolves a record from the command line.
func (a *app) recordPath(record string) string {
	if strings.HasPrefix(record, releases.Scheme) {
		return record
	}
	return a.abs(record)
}

// openRelease opens a record. dir, if set, has its files.
func (a *app) openRelease(ctx context.Context, record, dir string) (*releases.Release, error) {
	return releases.Open(ctx, a.recordPath(record), releases.Options{Dir: a.abs(dir), Network: a.options.Network})
}

// openWithTrust opens a release, and the keys to verify it with.
func (a *app) openWithTrust(ctx context.Context, record string, f verifyFlags) (*releases.Release, releases.Trust, error) {
	release, err := a.openRelease(ctx, record, f.dir)
	if err != nil {
		return nil, releases.Trust{}, err
	}
	trust, err := a.trust(ctx, f)
	return release, trust, err
}

// openAllWithTrust is openWithTrust for a command that also takes a whole registry.
func (a *app) openAllWithTrust(ctx context.Context, record string, f verifyFlags) ([]*releases.Release, releases.Trust, error) {
	if !releases.IsRegistry(record) {
		release, trust, err := a.openWithTrust(ctx, record, f)
		return []*releases.Release{release}, trust, err
	}
	if f.dir != "" {
		return nil, releases.Trust{}, problem.Usage("--dir has the files of one release").Hint("name the release, as in oci://registry.example.com/caas:2027.1")
	}
	trust, err := a.trust(ctx, f)
	if err != nil {
		return nil, trust, err
	}
	all, err := releases.OpenCurrent(ctx, record, trust, a.options.Network)
	return all, trust, err
}

// trustIfAny is trust for a command that can do with no key.
func (a *app) trustIfAny(ctx context.Context, f verifyFlags) (releases.Trust, error) {
	trust, err := a.trust(ctx, f)
	if errors.Is(err, errNoTrustedKey) {
		trust.Revoked, err = a.revoked(f.revoked)
	}
	return trust, err
}

// errNoTrustedKey is in the chain of the error of a command that has no key to trust.
var errNoTrustedKey = errors.New("there is no key to verify the release with")

// trust opens the flags' keys, or else the configured ones. A key that lies with a release
// never counts, since whoever can change the release can change that key.
func (a *app) trust(ctx context.Context, f verifyFlags) (trust releases.Trust, err error) {
	if len(f.keys) > 0 {
		trust.Keys, err = a.publicKeys(ctx, f.keys)
	} else {
		trust.Keys, err = a.configuredTrust(ctx)
	}
	if err != nil {
		return trust, err
	}
	if trust.Revoked, err = a.revoked(f.revoked); err != nil {
		return trust, err
	}
	trust.Approvers, err = a.approvers(ctx, f.approvers, trust.Revoked)
	return trust, err
}

func (a *app) publicKeys(ctx context.Context, locations []string) (opened []*images.PublicKey, err error) {
	for _, location := range locations {
		key, err := keys.Public(ctx, a.env, location)
		if err != nil {
			return nil, err
		}
		opened = append(opened, key)
	}
	return opened, nil
}

// revoked opens the flags' keys and the workspace's. No flag takes a revocation back.
func (a *app) revoked(locations []string) (revoked releases.Revoked, err error) {
	if root, outside := workspace.FindRoot(a.dir); outside == nil {
		config, err := workspace.ReadConfig(root)
		// A mistake in the file stops only those who may have revoked a key in it.
		if text, _ := os.ReadFile(config.Pos.File); err != nil && strings.Contains(strings.ToLower(string(text)), "revoked") {
			return revoked, err
		}
		for _, location := range config.Signing.Revoked {
			locations = append(locations, keys.From(root, location))
		}
	}
	revoked.Keys, revoked.RPMKeys, err = keys.Revoked(a.env, locations)
	return revoked, err
}

// configuredTrust opens the keys of signing.trust, and the public halves of CAASREL_KEY and signing.key.
func (a *app) configuredTrust(ctx context.Context) ([]*images.PublicKey, error) {
	var listed []string
	signers := []string{a.getenv(keys.CosignVariable)}
	if root, outside := workspace.FindRoot(a.dir); outside == nil {
		config, err := workspace.ReadConfig(root)
		if err != nil {
			return nil, err
		}
		for _, location := range config.Signing.Trust {
			listed = append(listed, keys.From(root, location))
		}
		signers = append(signers, keys.From(root, config.Signing.Key))
	}
	trusted, err := a.publicKeys(ctx, listed)
	if err != nil {
		return nil, err
	}
	// Most jobs that verify have no access to the signing key, which matters only if they have no other.
	var unopened error
	for _, location := range signers {
		if location == "" {
			continue
		}
		key, err := keys.PublicOfSigner(ctx, a.env, location)
		if err != nil {
			unopened = err
			continue
		}
		trusted = append(trusted, key)
	}
	const hint = "get the builder's cosign.pub from the builder, not from the release, and pass it as --key or list it under signing.trust"
	switch {
	case len(trusted) > 0:
		return trusted, nil
	case unopened != nil:
		return nil, problem.Usage("%w: %s", errNoTrustedKey, unopened.Error()).Hint(hint)
	}
	return nil, problem.Usage("%w", errNoTrustedKey).Hint(hint)
}
