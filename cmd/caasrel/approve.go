package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/releases/keys"
)

func (a *app) approveCommand() *cobra.Command {
	var f verifyFlags
	cmd := &cobra.Command{
		Use:   "approve RECORD --key KEY",
		Short: "Add an approver's signature over one exact release",
		Long: `Verify a release, and keep a signed approval of it in its registry and beside
its record. promote, import and verify ask for it with --approved-by. Repeat
--key with the builder's public key, unless the workspace trusts it.`,
		Example: `  caasrel approve oci://registry.example.com/dev:2027.1 \
    --key cosign.pub --key qa/cosign.key`,
		Args: cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error { return a.approve(ctx, args[0], f) }),
	}
	a.addNetworkFlags(cmd)
	cmd.Flags().StringArrayVar(&a.keys, "key", nil, "approve with this cosign `KEY`; repeat it with public keys to trust")
	cmd.Flags().StringVar(&f.dir, "dir", "", "find the release's files in `DIR`")
	addRevokedFlag(cmd, &f.revoked)
	_ = cmd.MarkFlagRequired("key")
	return cmd
}

func (a *app) approve(ctx context.Context, record string, f verifyFlags) error {
	signing, err := a.publishingOptions()
	if err != nil {
		return err
	}
	if signing.Key == "" || keys.IsPublic(a.env, signing.Key) {
		return problem.Usage("there is no key to approve the release with").Hint("pass the approver's private key as --key")
	}
	f.keys = signing.Trust
	release, trust, err := a.openWithTrust(ctx, record, f)
	if err != nil {
		return err
	}
	key, err := keys.Cosign(ctx, a.env, signing.Key, nil)
	if err != nil {
		return err
	}
	approved, err := release.Approve(ctx, trust, key)
	if err != nil {
		return err
	}
	approved.Path = a.shorten(approved.Path)
	return a.result(approved, func() {
		a.printf("approved %s, whose record is %s\n", record, approved.Record)
		if approved.Reference != "" {
			a.printf("pushed %s\n", approved.Reference)
		}
		if approved.Path != "" {
			a.printf("wrote %s\n", approved.Path)
		}
	})
}

func addApprovalFlag(cmd *cobra.Command, f *verifyFlags) {
	cmd.Flags().StringArrayVar(&f.approvers, "approved-by", nil, "require an approval by this `KEY`; if repeated, by each")
}

// approvers opens the keys of --approved-by. An empty one, as from an unset variable, must not open the gate.
func (a *app) approvers(ctx context.Context, locations []string, revoked releases.Revoked) (approvers []releases.Approver, err error) {
	for _, location := range locations {
		if location == "" {
			return nil, problem.Usage("--approved-by is empty").Hint("name the approver's public key")
		}
		key, err := keys.Public(ctx, a.env, location)
		if err != nil {
			return nil, err
		}
		if revoked.Has(key) {
			return nil, problem.In(location, "is revoked, so its approval does not count").Hint("have the release approved with another key, and name that one")
		}
		approvers = append(approvers, releases.Approver{Name: location, Key: key})
	}
	return approvers, nil
}
