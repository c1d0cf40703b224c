package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/releases"
)

func (a *app) diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Write release notes from two records",
		Long: `Compare two release records, and print in Markdown the versions, changelog
entries, images and role defaults that differ. An upgrade that Kubernetes or
etcd does not support is listed first. No signature is checked.`,
		Example: "  caasrel diff releases/2027.1.json releases/2027.2.json",
		Args:    cobra.ExactArgs(2),
		RunE: a.action(func(ctx context.Context, args []string) error {
			from, err := a.openRelease(ctx, args[0], "")
			if err != nil {
				return err
			}
			to, err := a.openRelease(ctx, args[1], "")
			if err != nil {
				return err
			}
			d := releases.Diff(from.Record, to.Record, args[0], args[1])
			return a.result(d, func() { a.printf("%s", d.Markdown()) })
		}),
	}
	a.addNetworkFlags(cmd)
	return cmd
}
