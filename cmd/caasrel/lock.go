package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/pipeline"
	"github.com/caasrel/caasrel/spec/workspace"
)

func (a *app) lockCommand() *cobra.Command {
	var update bool
	cmd := &cobra.Command{
		Use:   "lock [NAME...]",
		Short: "Fetch the sources, and pin them in caasrel.lock",
		Long: `Fetch every URL and base image into the cache, and write their digests to
caasrel.lock. Each build root's dnf chooses the RPMs for the BuildRequires,
which are pinned too. After that, a build works with --locked and --offline.`,
		Example: "  caasrel lock --arch amd64,arm64",
		RunE: a.action(func(ctx context.Context, args []string) error {
			opts, err := a.openPipeline(ctx, changing, args)
			if err != nil {
				return err
			}
			pins, err := pipeline.Lock(ctx, opts, update)
			if err != nil {
				return err
			}
			return a.result(pins, func() {
				a.printf("%s pins %s and %s.\n", workspace.LockName, count(len(pins.Files), "file"), count(len(pins.Images), "base image"))
			})
		}),
	}
	a.addPipelineFlags(cmd)
	cmd.Flags().BoolVar(&update, "update", false, "accept changed sources, and take a build root's newest RPMs")
	return cmd
}
