package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"
)

type verdict struct {
	OK     bool           `json:"ok"`
	RPMs   int            `json:"rpms"`
	Images int            `json:"images"`
	Faults []verdictFault `json:"faults"`
}

type verdictFault struct {
	Artifact string `json:"artifact"`
	Message  string `json:"message"`
}

func (a *app) verifyCommand() *cobra.Command {
	var f verifyFlags
	var deep bool
	cmd := &cobra.Command{
		Use:   "verify RECORD",
		Short: "Check a release's record, RPMs and images against a key",
		Long: `Check the record's signature, every RPM's digest, SBOM and signature, and every
image's tag, digest, platforms, signatures and attestations. All that is wrong
is reported. RECORD is a record, a folder with a release.json, or
oci://HOST/PATH:NAME.`,
		Example: `  caasrel verify dist --key cosign.pub
  caasrel verify releases/2027.1.json --key cosign.pub --dir /srv/2027.1`,
		Args: cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			release, trust, err := a.openWithTrust(ctx, args[0], f)
			if err != nil {
				return err
			}
			faults := release.Verify(ctx, trust, deep)
			v := verdict{len(faults) == 0, len(release.AllRPMs()), len(release.Images()), []verdictFault{}}
			if release.RPMsApart && release.Dir == "" {
				v.RPMs = 0 // The registry does not keep them, so none was read.
			}
			for _, fault := range faults {
				v.Faults = append(v.Faults, verdictFault{fault.Artifact, a.shorten(fault.Err.Error())})
			}
			return cmp.Or(a.result(v, func() {
				if v.OK {
					a.printf("verified the record, %s and %s\n", count(v.RPMs, "RPM"), count(v.Images, "image"))
				}
			}), faults.Err())
		}),
	}
	a.addVerifyFlags(cmd, &f)
	addApprovalFlag(cmd, &f)
	cmd.Flags().BoolVar(&deep, "deep", false, "also read every layer in the registry")
	return cmd
}
