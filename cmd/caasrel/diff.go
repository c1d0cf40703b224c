package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/releases"
)

func (a *app) diffCommand() *cobra.Command {
	var f verifyFlags
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Write release notes from two records",
		Long: `Compare two releases, and print in Markdown the advisories fixed, and the
versions, changelogs, images, packages and role defaults that differ. An upgrade
that Kubernetes or etcd does not support is listed first. Packages come from
verified SBOMs, so they need a key. With no changelog entry, a component gets
its commits' subjects. The notes say what could not be compared.`,
		Example: "  caasrel diff releases/2027.1.json releases/2027.2.json --key cosign.pub",
		Args:    cobra.ExactArgs(2),
		RunE:    a.action(func(ctx context.Context, args []string) error { return a.diff(ctx, args[0], args[1], f) }),
	}
	a.addTrustFlags(cmd, &f)
	return cmd
}

func (a *app) diff(ctx context.Context, oldRecord, newRecord string, f verifyFlags) error {
	from, err := a.openRelease(ctx, oldRecord, "")
	if err != nil {
		return err
	}
	to, err := a.openRelease(ctx, newRecord, "")
	if err != nil {
		return err
	}
	d := releases.Diff(from.Record, to.Record, oldRecord, newRecord)
	if err := a.addPackages(ctx, &d, from, to, f); err != nil {
		return err
	}
	a.addCommits(ctx, &d, from.Commit, to.Commit)
	if err := context.Cause(ctx); err != nil {
		return err
	}
	return a.result(d, func() { a.printf("%s", d.Markdown()) })
}

// addPackages fails only if --key is given, and cannot be opened or has not signed both records.
func (a *app) addPackages(ctx context.Context, d *releases.Difference, from, to *releases.Release, f verifyFlags) error {
	isAsked := len(f.keys) > 0
	if !isAsked && len(d.Components) == 0 {
		return nil
	}
	trust, err := a.trust(ctx, f)
	if isAsked && err == nil {
		err = cmp.Or(from.VerifySignature(trust), to.VerifySignature(trust))
	}
	if isAsked && err != nil || len(d.Components) == 0 {
		return err
	}
	const gap = "Packages and modules are not compared, since "
	if err != nil {
		a.addGap(d, gap+"there was no key to verify the SBOMs with.", err)
		return nil
	}
	old, err := from.SBOMs(ctx, trust)
	if err != nil {
		a.addGap(d, fmt.Sprintf(gap+"the SBOMs of %s could not be read and verified.", d.From), err)
		return nil
	}
	now, err := to.SBOMs(ctx, trust)
	if err != nil {
		a.addGap(d, fmt.Sprintf(gap+"the SBOMs of %s could not be read and verified.", d.To), err)
		return nil
	}
	d.AddPackages(from.Record, to.Record, old, now)
	return nil
}

// addGap keeps the cause, with its paths and addresses, out of the notes.
func (a *app) addGap(d *releases.Difference, gap string, cause error) {
	d.Gaps = append(d.Gaps, gap)
	a.notef("warning: the notes are incomplete: %s", a.shorten(cause.Error()))
	if hint := problem.HintOf(cause); hint != "" {
		a.notef("  hint: %s", hint)
	}
}
