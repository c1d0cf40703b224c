package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/releases/keys"
	"github.com/caasrel/caasrel/spec/workspace"
)

// verifyFlags are for commands that start by verifying a record.
type verifyFlags struct {
	keys, approvers, revoked []string
	dir                      string
	// keyOptional lets a command go on with no key to trust.
	keyOptional bool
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
	var beside []string
	if !strings.HasPrefix(record, releases.Scheme) {
		beside = []string{filepath.Join(filepath.Dir(release.Path), releases.PublicKeyName), filepath.Join(release.Dir, releases.PublicKeyName)}
	}
	trust, err := a.trust(ctx, f, beside...)
	return release, trust, err
}

// trust opens the flags' keys, else CAASREL_KEY's and the workspace's trusted ones, else the first fallback that exists.
func (a *app) trust(ctx context.Context, f verifyFlags, fallbacks ...string) (trust releases.Trust, err error) {
	locations := f.keys
	if len(locations) == 0 {
		if locations, err = a.configuredTrust(); err != nil {
			return trust, err
		}
	}
	for _, path := range fallbacks {
		if _, err := os.Stat(path); err == nil && len(locations) == 0 {
			locations = []string{path}
			a.notef("warning: %s came with the release, so it proves nothing about its origin: pass --key", path)
		}
	}
	if len(locations) == 0 && !f.keyOptional {
		return trust, problem.Usage("there is no key to verify the release with").Hint("pass --key with the cosign.pub of whoever built it")
	}
	for _, location := range locations {
		key, err := keys.Public(ctx, a.env, location)
		if err != nil {
			return trust, err
		}
		trust.Keys = append(trust.Keys, key)
	}
	if trust.Revoked, err = a.revoked(f.revoked); err != nil {
		return trust, err
	}
	trust.Approvers, err = a.approvers(ctx, f.approvers, trust.Revoked)
	return trust, err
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

func (a *app) configuredTrust() (locations []string, err error) {
	if location := a.getenv(keys.CosignVariable); location != "" {
		locations = append(locations, location)
	}
	root, outside := workspace.FindRoot(a.dir)
	if outside != nil {
		return locations, nil //nolint:nilerr // Verifying needs no workspace.
	}
	config, err := workspace.ReadConfig(root)
	for _, location := range config.Signing.Trust {
		locations = append(locations, keys.From(root, location))
	}
	return locations, err
}
