package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/releases"
)

func (a *app) pruneCommand() *cobra.Command {
	var f verifyFlags
	var opts releases.PruneOptions
	cmd := &cobra.Command{
		Use:   "prune oci://HOST/PATH --keep NAME...",
		Short: "Delete from a registry what no kept release needs",
		Long: `Verify the releases to keep, and delete the images, RPMs, sources, cache entries
and old leases that only others use. It deletes only what a trusted key has
signed for. Records stay, so a pruned name is never used for other content.
If the registry refuses, it lists what is safe to delete, and exits 1.`,
		Example: `  caasrel prune oci://registry.example.com/dev --keep-last 3 --key cosign.pub
  caasrel prune oci://registry.example.com/prod --keep 2026.4 '2027.*' \
    --key cosign.pub --dry-run`,
		Args: cobra.MinimumNArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			address, ok := strings.CutPrefix(args[0], releases.Scheme)
			if !ok || len(args) > 1 && len(opts.Keep) == 0 {
				return problem.Usage("prune takes a registry, and then the releases to keep").Hint("write it as oci://registry.example.com/caas --keep 2027.1")
			}
			opts.Keep = append(opts.Keep, args[1:]...)
			registry, err := images.Registry(address, a.options.Network)
			if err != nil {
				return err
			}
			if opts.Trust, err = a.trust(ctx, f); err != nil {
				return err
			}
			result, err := releases.Prune(ctx, registry, opts)
			if result == nil {
				return err
			}
			return cmp.Or(a.result(result, func() { a.printPruning(registry, result) }), err)
		}),
	}
	a.addTrustFlags(cmd, &f)
	cmd.Flags().StringArrayVar(&opts.Keep, "keep", nil, "keep the releases with this `NAME` or pattern; repeatable")
	cmd.Flags().IntVar(&opts.KeepLast, "keep-last", 0, "keep the latest `N` that are not withdrawn")
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "list what would be deleted, and change nothing")
	return cmd
}

func (a *app) printPruning(registry *images.Store, result *releases.Pruning) {
	kept, pruned := "kept", "pruned"
	if result.DryRun {
		kept, pruned = "would keep", "would prune"
	}
	a.printf("%s %s\n", kept, strings.Join(result.Kept, ", "))
	if len(result.Pruned) > 0 {
		a.printf("%s %s\n", pruned, strings.Join(result.Pruned, ", "))
	}
	for _, left := range result.Left {
		a.printf("left %s: %s\n", left.What, left.Why)
	}
	if len(result.Deleted)+len(result.Deletable)+result.Leases == 0 {
		a.printf("nothing to delete\n")
		return
	}
	if result.DryRun {
		a.printRemovals(registry, "would delete:", result.Deleted)
	} else if len(result.Deleted)+result.Leases > 0 {
		a.printf("deleted %s and %s\n", count(len(result.Deleted), "manifest"), count(result.Leases, "lease tag"))
	}
	if len(result.Deletable) > 0 {
		a.printRemovals(registry, "safe to delete, in this order:", result.Deletable)
	}
	a.printf("that frees %s at the registry's next garbage collection\n", progress.Size(result.Bytes))
}

func (a *app) printRemovals(registry *images.Store, heading string, all []images.Removal) {
	a.printf("%s\n", heading)
	for _, m := range all {
		a.printf("  %s\n", strings.Join(append([]string{registry.Reference(m.Repository, m.Digest)}, m.Tags...), " "))
	}
}
