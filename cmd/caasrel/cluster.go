package main

import (
	"cmp"
	"context"
	"net"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/internal/pki"
	"github.com/caasrel/caasrel/internal/problem"
)

func (a *app) smokeCommand() *cobra.Command {
	var f siteFlags
	cmd := &cobra.Command{
		Use:   "smoke",
		Short: "Boot the release's own etcd and API server",
		Long: `Start three etcd members and an API server on loopback, from the release's
images and with the roles' flags. Apply every manifest as a dry run, stop the
first member, and prove that a write still succeeds.`,
		Example: "  caasrel smoke --set etcd.mode=proxy",
		Args:    cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			site, err := a.site(ctx, f)
			if err != nil {
				return err
			}
			s, _, err := a.openSession(ctx, reading, nil)
			if err != nil {
				return err
			}
			result, err := s.Smoke(ctx, nil, site.Extra)
			if err != nil {
				return err
			}
			return a.result(result, func() { a.printf("The release boots, takes its manifests, and survives the loss of an etcd member.\n") })
		}),
	}
	a.addSessionFlags(cmd)
	f.addExtra(cmd)
	return cmd
}

func (a *app) pkiCommand() *cobra.Command {
	var f siteFlags
	cmd := &cobra.Command{
		Use:   "pki -i INVENTORY",
		Short: "Make a cluster's certificates and kubeconfigs",
		Long: `Write the authorities, and each host's certificates and kubeconfigs under the
names that the roles expect. Keys that exist are kept.`,
		Example: "  caasrel pki -i hosts.yaml --set loadBalancer.host=api.example.com",
		Args:    cobra.NoArgs,
		RunE:    a.action(func(ctx context.Context, _ []string) error { return a.pki(ctx, f) }),
	}
	a.addWorkspaceFlags(cmd)
	f.add(cmd)
	cmd.Flags().StringVar(&a.out, "out", "", "write them to `DIR` (default: pki)")
	return cmd
}

func (a *app) pki(ctx context.Context, f siteFlags) error {
	if len(f.inventories) == 0 {
		return problem.Usage("pki needs the cluster's hosts").Hint("pass -i INVENTORY")
	}
	site, err := a.site(ctx, f)
	if err != nil {
		return err
	}
	s, _, err := a.openSession(ctx, changing, nil)
	if err != nil {
		return err
	}
	shipped, err := s.Shipped(nil)
	if err != nil {
		return err
	}
	cluster, err := shipped.Cluster(site)
	if err != nil {
		return err
	}
	dir := cmp.Or(a.abs(a.out), s.Workspace().Path("pki"))
	result, err := pki.Write(dir, cluster)
	if err != nil {
		return err
	}
	return a.result(result, func() {
		a.printf("Wrote %s to %s, and kept %d. Keep that folder private.\nThe endpoint is https://%s\n",
			count(len(result.Written), "file"), a.shorten(dir), len(result.Kept), net.JoinHostPort(cluster.EndpointHost, strconv.Itoa(cluster.EndpointPort)))
	})
}
