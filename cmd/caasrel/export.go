package main

import (
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/git"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/releases"
)

func (a *app) exportCommand() *cobra.Command {
	var f verifyFlags
	var output, rpmKey string
	cmd := &cobra.Command{
		Use:   "export RECORD -o FILE",
		Short: "Write a release as one file, for a site with no internet",
		Long: `Verify a release, and write one tar of its record, RPM repository, images,
signatures and attestations. The same release gives the same file. In a git
clone, the file is added to .git/info/exclude.`,
		Example: `  caasrel export releases/2027.1.json -o 2027.1.tar --key cosign.pub`,
		Args:    cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			release, trust, err := a.openWithTrust(ctx, args[0], f)
			if err != nil {
				return err
			}
			key, err := a.openRPMKey(ctx, rpmKey)
			if err != nil {
				return err
			}
			a.yieldStdout(a.abs(output))
			export, err := release.Export(ctx, trust, a.abs(output), key)
			if err != nil {
				return err
			}
			// In a component's folder, the export would be packed into the next release.
			_ = git.Repo{Dir: filepath.Dir(export.File), Env: a.env}.Exclude(ctx, filepath.Base(export.File))
			export.File = output
			return a.result(export, func() {
				a.printf("wrote %s (%s, %s)\n", output, progress.Size(export.Size), export.Digest)
			})
		}),
	}
	a.addVerifyFlags(cmd, &f)
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the export to `FILE`")
	cmd.Flags().StringVar(&rpmKey, "rpm-key", "", "sign a yum index with `KEY`, if the release has none")
	_ = cmd.MarkFlagRequired("output")
	return cmd
}

func (a *app) importCommand() *cobra.Command {
	var f verifyFlags
	var address, out string
	var noSign bool
	cmd := &cobra.Command{
		Use:   "import FILE --to HOST/PATH --key KEY",
		Short: "Verify an export, push its images and unpack its RPMs",
		Long: `Verify all of an export with no network. Only then push its images as promote
does, and write its yum repository and the record for the new registry.`,
		Example: `  caasrel import 2027.1.tar --to registry.site.example/caas --key cosign.pub`,
		Args:    cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			to, err := images.Registry(address, a.options.Network)
			if err != nil {
				return err
			}
			trust, err := a.trust(ctx, f)
			if err != nil {
				return err
			}
			record, err := releases.Import(ctx, a.abs(args[0]), to, trust, a.abs(out), noSign)
			if err != nil {
				return err
			}
			return a.printArrival(record, filepath.Join(a.abs(out), releases.RecordName))
		}),
	}
	a.addTrustFlags(cmd, &f)
	addApprovalFlag(cmd, &f)
	addDestinationFlag(cmd, &address)
	cmd.Flags().StringVar(&out, "out", "dist", "write the RPMs and the record to `DIR`")
	cmd.Flags().BoolVar(&noSign, "no-sign", false, "allow a repository of unsigned RPMs")
	return cmd
}
