package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/pipeline"
)

func (a *app) mergeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "merge RECORD_OR_DIR...",
		Short: "Join parts that were built apart into one release",
		Long: `Check each part's signature and files, gather the files, and sign the record
that one machine would have made. Images of several architectures become one
index. Parts that disagree are refused. All parts, those of a dry run too, must
be signed with the key that merge is given, or one under signing.trust. Only
--registry makes merge use the network.`,
		Example: `  caasrel build etcd --out parts/etcd --key cosign.key
  caasrel build coredns --out parts/coredns --key cosign.key
  caasrel merge parts/* --key cosign.key
  caasrel merge parts/amd64 parts/arm64 --registry registry.example.com/caas`,
		Args: cobra.MinimumNArgs(1),
		RunE: a.action(a.merge),
	}
	a.addNetworkFlags(cmd)
	a.addPublishingFlags(cmd)
	cmd.Flags().BoolVar(&a.publishing.NoSign, "no-sign", false, "use no key, for parts that are not signed")
	cmd.MarkFlagsMutuallyExclusive("no-sign", "key")
	cmd.MarkFlagsMutuallyExclusive("no-sign", "rpm-key")
	return cmd
}

func (a *app) merge(ctx context.Context, paths []string) error {
	opts, err := a.partsOptions(paths)
	if err != nil {
		return err
	}
	result, err := pipeline.Merge(ctx, opts)
	if err != nil {
		return err
	}
	return a.result(result, func() {
		a.printf("Merged %s.\n", count(len(paths), "part"))
		a.printBuild(result)
	})
}

func (a *app) partsOptions(paths []string) (pipeline.MergeOptions, error) {
	publishing, err := a.publishingOptions()
	opts := pipeline.MergeOptions{Dir: a.dir, Env: a.env, Network: a.options.Network, Publishing: publishing}
	for _, path := range paths {
		opts.Parts = append(opts.Parts, a.recordPath(path))
	}
	return opts, err
}
