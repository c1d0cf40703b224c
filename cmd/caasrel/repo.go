package main

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/releases/keys"
	"github.com/caasrel/caasrel/releases/keys/pgp"
)

func (a *app) repoCommand() *cobra.Command {
	var f verifyFlags
	var opts releases.RepoOptions
	var rpmKey string
	cmd := &cobra.Command{
		Use:   "repo RECORD... --out DIR --url URL",
		Short: "Write a yum repository of exactly these releases",
		Long: `Verify the releases, and make DIR a yum repository of their RPMs, or DIR/DIST
for each distribution that they name. The RPMs of a release that is left out
are removed. No RPM is signed again. Later runs keep the URL.`,
		Example: `  caasrel repo oci://registry.example.com/caas:2027.1 releases/2027.2.json \
    --out /srv/yum --url https://rpms.example.com/caas \
    --key cosign.pub --rpm-key rpm.asc`,
		Args: cobra.MinimumNArgs(1),
		RunE: a.action(func(ctx context.Context, records []string) error {
			if !opts.NoSign {
				rpmKey = cmp.Or(rpmKey, a.getenv(keys.RPMVariable))
			}
			return a.writeRepo(ctx, records, f, opts, rpmKey)
		}),
	}
	a.addVerifyFlags(cmd, &f)
	cmd.Flags().StringVar(&opts.Dir, "out", "", "write the repository to `DIR`")
	cmd.Flags().StringVar(&opts.URL, "url", "", "hosts reach the folder at `URL`")
	cmd.Flags().StringVar(&rpmKey, "rpm-key", "", "sign the index with this OpenPGP `KEY`")
	cmd.Flags().BoolVar(&opts.NoSign, "no-sign", false, "allow a repository of unsigned RPMs")
	cmd.MarkFlagsMutuallyExclusive("no-sign", "rpm-key")
	_ = cmd.MarkFlagRequired("out")
	return cmd
}

func (a *app) writeRepo(ctx context.Context, records []string, f verifyFlags, opts releases.RepoOptions, rpmKey string) error {
	if opts.Dir == "" {
		return problem.Usage("--out is empty").Hint("name the repository's folder")
	}
	opts.Dir = a.abs(opts.Dir)
	var chosen []releases.RepoSource
	for _, record := range records {
		release, trust, err := a.openWithTrust(ctx, record, f)
		if err != nil {
			return err
		}
		chosen = append(chosen, releases.RepoSource{Release: release, Trust: trust})
	}
	key, err := a.openRPMKey(ctx, rpmKey)
	if err != nil {
		return err
	}
	opts.Key = key
	result, err := releases.WriteRepo(ctx, chosen, opts)
	if err != nil {
		return err
	}
	return a.result(result, func() {
		for _, repo := range result.Repos {
			a.printf("wrote %s, which lists %s\n", a.shorten(filepath.Join(repo.Dir, releases.RepoName)), count(len(repo.Packages), "RPM"))
		}
		if len(result.Pruned) > 0 {
			a.printf("pruned %s\n", count(len(result.Pruned), "RPM"))
		}
	})
}

// openRPMKey returns nil if the location is empty.
func (a *app) openRPMKey(ctx context.Context, location string) (*pgp.Key, error) {
	if location == "" {
		return nil, nil
	}
	return keys.RPM(ctx, a.env, location)
}
