package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/releases"
)

type verdict struct {
	// Name is set on the verdicts in Releases.
	Name   string         `json:"name,omitempty"`
	OK     bool           `json:"ok"`
	RPMs   int            `json:"rpms"`
	Images int            `json:"images"`
	Faults []verdictFault `json:"faults"`
	// Releases is set for a whole registry. The other fields are then their sum.
	Releases []verdict `json:"releases,omitempty"`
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
oci://HOST/PATH:NAME. With no NAME, it is every release there that is neither
withdrawn nor pruned.`,
		Example: `  caasrel verify dist --key cosign.pub
  caasrel verify releases/2027.1.json --key cosign.pub --dir /srv/2027.1
  caasrel verify oci://registry.example.com/prod --key cosign.pub`,
		Args: cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			all, trust, err := a.openAllWithTrust(ctx, args[0], f)
			if err != nil {
				return err
			}
			if releases.IsRegistry(args[0]) {
				return a.verifyAll(ctx, all, trust, deep)
			}
			faults := all[0].Verify(ctx, trust, deep)
			v := a.verdictOn(all[0], faults)
			return cmp.Or(a.result(v, func() { a.printVerdict(v) }), faults.Err())
		}),
	}
	a.addVerifyFlags(cmd, &f)
	addApprovalFlag(cmd, &f)
	cmd.Flags().BoolVar(&deep, "deep", false, "also read every layer in the registry")
	return cmd
}

// verifyAll goes on past a release that has faults.
func (a *app) verifyAll(ctx context.Context, all []*releases.Release, trust releases.Trust, deep bool) error {
	sum := verdict{OK: true, Faults: []verdictFault{}}
	var failures []error
	for _, release := range all {
		faults := release.Verify(ctx, trust, deep)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		v := a.verdictOn(release, faults)
		v.Name = release.Name
		sum.Releases = append(sum.Releases, v)
		sum.OK = sum.OK && v.OK
		sum.RPMs += v.RPMs
		sum.Images += v.Images
		sum.Faults = append(sum.Faults, v.Faults...)
		for _, fault := range faults {
			failures = append(failures, releases.Fault{Artifact: release.Name, Err: fault})
		}
	}
	err := a.result(sum, func() {
		for _, v := range sum.Releases {
			a.printVerdict(v)
		}
	})
	return cmp.Or(err, errors.Join(failures...))
}

func (a *app) verdictOn(release *releases.Release, faults releases.Faults) verdict {
	v := verdict{OK: len(faults) == 0, RPMs: len(release.AllRPMs()), Images: len(release.Images()), Faults: []verdictFault{}}
	if release.RPMsApart && release.Dir == "" {
		v.RPMs = 0 // The registry does not keep them, so none was read.
	}
	for _, fault := range faults {
		v.Faults = append(v.Faults, verdictFault{fault.Artifact, a.shorten(fault.Err.Error())})
	}
	return v
}

func (a *app) printVerdict(v verdict) {
	if !v.OK {
		return
	}
	if v.Name != "" {
		a.printf("%s: ", v.Name)
	}
	a.printf("verified the record, %s and %s\n", count(v.RPMs, "RPM"), count(v.Images, "image"))
}
