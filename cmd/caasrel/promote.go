package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/releases"
)

func (a *app) promoteCommand() *cobra.Command {
	var f verifyFlags
	var address, output string
	cmd := &cobra.Command{
		Use:   "promote RECORD --to HOST/PATH",
		Short: "Copy a verified release to another registry",
		Long: `Verify a release, copy its record, RPMs, SBOMs and images by digest with their
signatures, and tag them last. A name is written once. It writes the record
for the new registry, and needs only the public key.`,
		Example: `  caasrel promote dist --to registry.example.com/prod --key cosign.pub`,
		Args:    cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			to, err := images.Registry(address, a.options.Network)
			if err != nil {
				return err
			}
			release, trust, err := a.openWithTrust(ctx, args[0], f)
			if err != nil {
				return err
			}
			path := cmp.Or(a.abs(output), release.PathFor(to.Address()))
			a.yieldStdout(path)
			record, err := release.Promote(ctx, to, trust, path)
			if err != nil {
				return err
			}
			return a.printArrival(record, path)
		}),
	}
	a.addVerifyFlags(cmd, &f)
	addApprovalFlag(cmd, &f)
	addDestinationFlag(cmd, &address)
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the record to `FILE` (default: beside RECORD)")
	return cmd
}

func addDestinationFlag(cmd *cobra.Command, address *string) {
	cmd.Flags().StringVar(address, "to", "", "push to `HOST/PATH`")
	_ = cmd.MarkFlagRequired("to")
}

// arrival is a release in its new registry or folder.
type arrival struct {
	Path   string           `json:"path"`
	Record *releases.Record `json:"record"`
}

func (a *app) printArrival(record *releases.Record, path string) error {
	return a.result(arrival{a.shorten(path), record}, func() {
		for _, image := range record.Images() {
			a.printf("%s\n", image.Reference)
		}
		if record.Name != "" && record.Registry != "" {
			a.printf("%s%s:%s\n", releases.Scheme, record.Registry, record.Name)
		}
		if path != "" {
			a.printf("wrote %s\n", a.shorten(path))
		}
	})
}
