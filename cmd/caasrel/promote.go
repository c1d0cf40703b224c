package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/web"
	"github.com/caasrel/caasrel/releases"
)

func (a *app) promoteCommand() *cobra.Command {
	var f verifyFlags
	var address, output string
	cmd := &cobra.Command{
		Use:   "promote RECORD --to HOST/PATH",
		Short: "Copy a verified release to another registry",
		Long: `Verify a release, copy its images by digest with their signatures and
attestations, and tag them last. A tag is never moved. It writes the record for
the new place, and needs only the public key.`,
		Example: `  caasrel promote dist --to registry.example.com/prod --key cosign.pub`,
		Args:    cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			to, err := a.destination(address)
			if err != nil {
				return err
			}
			c, err := a.openCandidate(args[0], f)
			if err != nil {
				return err
			}
			path := cmp.Or(a.abs(output), c.PathFor(to.Address))
			record, err := c.Promote(ctx, c.from, to, c.key, path)
			if err != nil {
				return err
			}
			return a.printArrival(record, path)
		}),
	}
	a.addVerifyFlags(cmd, &f)
	addDestinationFlag(cmd, &address)
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the record to `FILE` (default: beside RECORD)")
	return cmd
}

func addDestinationFlag(cmd *cobra.Command, address *string) {
	cmd.Flags().StringVar(address, "to", "", "push to `HOST/PATH`")
	_ = cmd.MarkFlagRequired("to")
}

func (a *app) destination(address string) (to releases.Destination, err error) {
	client, err := web.New(a.network.Options)
	if to.Address = strings.TrimSuffix(address, "/"); err == nil {
		to.Place, err = images.Registry(to.Address, client)
	}
	return to, err
}

// arrival is a release at its new place.
type arrival struct {
	Path   string           `json:"path"`
	Record *releases.Record `json:"record"`
}

func (a *app) printArrival(record *releases.Record, path string) error {
	return a.result(arrival{a.shorten(path), record}, func() {
		for _, image := range record.Images() {
			a.printf("%s\n", image.Reference)
		}
		a.printf("wrote %s\n", a.shorten(path))
	})
}
