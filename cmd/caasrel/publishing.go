package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline"
	"github.com/caasrel/caasrel/releases/keys"
)

// addPublishingFlags is for commands that sign a release.
func (a *app) addPublishingFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&a.publishing.Out, "out", "", "write the output to `DIR` (default: dist)")
	flags.StringVar(&a.publishing.Name, "name", "", "keep the record as `NAME`, in releases/ and the registry")
	flags.BoolVar(&a.publishing.Partial, "partial", false, "let a release that is not whole take its name")
	flags.StringVar(&a.publishing.Registry, "registry", "", "push to `HOST/PATH`")
	flags.StringArrayVar(&a.keys, "key", nil, "sign with this cosign `KEY`; repeat it with public keys to trust")
	flags.StringVar(&a.publishing.RPMKey, "rpm-key", "", "sign RPMs and the repository with this `KEY`")
	flags.BoolVar(&a.publishing.Bundles, "bundles", false, "also write signatures as sigstore bundles")
	addRevokedFlag(cmd, &a.publishing.Revoked)
	flags.BoolVar(&a.publishing.Repo, "repo", false, "make the RPMs' folder a yum repository")
}

// publishingOptions returns the flags with their paths resolved. The last key
// that is not a public one signs, and the others are trusted.
func (a *app) publishingOptions() (pipeline.Publishing, error) {
	p := a.publishing
	p.Out = a.abs(p.Out)
	p.Trust = slices.DeleteFunc(slices.Clone(a.keys), func(key string) bool { return key == "" })
	if p.NoSign {
		if slices.ContainsFunc(p.Trust, func(key string) bool { return !keys.IsPublic(a.env, key) && !keys.InKMS(key) }) {
			return p, problem.Usage("--no-sign takes only public keys as --key").Hint("pass a cosign.pub that can be read, or leave out one of the two flags")
		}
		return p, nil
	}
	hasPrivate := slices.ContainsFunc(p.Trust, func(key string) bool { return !keys.IsPublic(a.env, key) })
	// A dry run makes a key of its own to sign with.
	if len(p.Trust) == 0 || p.DryRun && !hasPrivate {
		return p, nil
	}
	signs := len(p.Trust) - 1
	for i, key := range p.Trust {
		if !keys.IsPublic(a.env, key) {
			signs = i
		}
	}
	p.Key = p.Trust[signs]
	p.Trust = slices.Delete(p.Trust, signs, signs+1)
	return p, nil
}
