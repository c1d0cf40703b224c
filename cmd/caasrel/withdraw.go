package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/releases/keys"
)

func (a *app) withdrawCommand() *cobra.Command {
	var f verifyFlags
	var reason string
	cmd := &cobra.Command{
		Use:   "withdraw RECORD -m REASON --key KEY",
		Short: "Mark a bad release, so that it goes no further",
		Long: `Keep a signed notice in a release's registry and beside its record. verify,
approve, promote, pull, export and repo then refuse the release, with the
reason. Nothing is deleted. The key must be the builder's, or a trusted one.
Where the release was promoted to, withdraw it too, or promote it again.`,
		Example: `  caasrel withdraw oci://registry.example.com/prod:2027.1 \
    -m "etcd loses data on restart" --key cosign.key`,
		Args: cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error { return a.withdraw(ctx, args[0], reason, f) }),
	}
	a.addNetworkFlags(cmd)
	cmd.Flags().StringVarP(&reason, "message", "m", "", "give this `REASON`")
	cmd.Flags().StringArrayVar(&a.keys, "key", nil, "sign with this cosign `KEY`; repeat it with public keys to trust")
	addRevokedFlag(cmd, &f.revoked)
	_ = cmd.MarkFlagRequired("message")
	_ = cmd.MarkFlagRequired("key")
	return cmd
}

func (a *app) withdraw(ctx context.Context, record, reason string, f verifyFlags) error {
	signing, err := a.publishingOptions()
	if err != nil {
		return err
	}
	if signing.Key == "" || keys.IsPublic(a.env, signing.Key) {
		return problem.Usage("there is no key to withdraw the release with").Hint("pass the builder's private key as --key")
	}
	release, err := a.openRelease(ctx, record, "")
	if err != nil {
		return err
	}
	f.keys = signing.Trust
	// The release's own key needs no other to vouch for it.
	trust, err := a.trustIfAny(ctx, f)
	if err != nil {
		return err
	}
	key, err := keys.Cosign(ctx, a.env, signing.Key, nil)
	if err != nil {
		return err
	}
	withdrawn, err := release.Withdraw(ctx, trust, key, reason)
	if err != nil {
		return err
	}
	for i, path := range withdrawn.Paths {
		withdrawn.Paths[i] = a.shorten(path)
	}
	return a.result(withdrawn, func() {
		a.printf("withdrew %s\n", record)
		if withdrawn.Reference != "" {
			a.printf("pushed %s\n", withdrawn.Reference)
		}
		for _, path := range withdrawn.Paths {
			a.printf("wrote %s\n", path)
		}
	})
}
