package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/pipeline"
)

func (a *app) publishCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "publish DIR...",
		Short: "Sign and publish what a build with no key wrote",
		Long: `Check the output of ` + "`build --no-sign`" + ` against its record, sign it, and publish
the release that one signed build would have made. Several parts are joined as
by merge. It needs no workspace, and runs nothing from the folders.`,
		Example: `  caasrel build --no-sign --no-push --out unsigned
  caasrel publish unsigned --registry registry.example.com/caas --key cosign.key`,
		Args: cobra.MinimumNArgs(1),
		RunE: a.action(func(ctx context.Context, paths []string) error {
			opts, err := a.partsOptions(paths)
			if err != nil {
				return err
			}
			result, err := pipeline.Publish(ctx, opts)
			if err != nil {
				return err
			}
			return a.result(result, func() { a.printBuild(result) })
		}),
	}
	a.addNetworkFlags(cmd)
	a.addPublishingFlags(cmd)
	return cmd
}
