package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline"
	"github.com/caasrel/caasrel/releases"
)

type checkFlags struct {
	pipeline.CheckOptions
	format, from string
	verify       verifyFlags
}

func addCheckFlags(cmd *cobra.Command, checks *pipeline.Checks) {
	addInventoryFlags(cmd, &checks.Site)
	cmd.Flags().BoolVar(&checks.Strict, "strict", false, "treat warnings as errors")
	cmd.Flags().BoolVar(&checks.ListUnchecked, "list-unchecked", false, "list all that was not checked, instead of a sum for each cause")
	cmd.Flags().StringVar(&checks.Kubernetes, "kubernetes", "", "judge APIs by this `VERSION`, not the shipped one")
}

func (a *app) checkCommand() *cobra.Command {
	var f checkFlags
	cmd := &cobra.Command{
		Use:   "check [NAME...]",
		Short: "Find what would keep a release from booting",
		Long: `Render the roles and manifests for each master, and judge the result. With no
inventory, three example masters stand in. Exits 1 if there is an error.`,
		Example: `  caasrel check -i inventory/hosts.yaml
  caasrel check --base origin/main
  caasrel check --from releases/2027.1.json
  caasrel check --file daemonset.yaml --kubernetes 1.34.3`,
		RunE: a.action(func(ctx context.Context, args []string) error { return a.check(ctx, f, args) }),
	}
	a.addPipelineFlags(cmd)
	addCheckFlags(cmd, &f.Checks)
	cmd.Flags().StringArrayVar(&f.Files, "file", nil, "check only this manifest or variables `FILE`; repeatable")
	cmd.Flags().StringVar(&f.Base, "base", "", "report bumps that were forgotten since `GITREF`")
	cmd.Flags().StringVar(&f.from, "from", "", "also judge the upgrade from the release of this `RECORD`")
	cmd.Flags().StringArrayVar(&f.verify.keys, "key", nil, "trust this cosign `KEY` for --from; repeatable")
	cmd.Flags().StringVar(&f.format, "format", "text", "`FORM` of the findings: text, json or github")
	return cmd
}

func (a *app) check(ctx context.Context, f checkFlags, names []string) error {
	formats := []string{"text", "json", "github"}
	switch {
	case !slices.Contains(formats, f.format):
		return problem.Usage("unknown --format %q", f.format).Hint("%s", problem.Suggest(f.format, formats))
	case len(f.Files) > 0 && len(names) > 0:
		return problem.Usage("--file and component names exclude each other").Hint("pass one of the two")
	case len(f.Files) > 0 && f.Base != "":
		return problem.Usage("--file and --base exclude each other").Hint("pass one of the two")
	case len(f.Files) > 0 && f.from != "":
		return problem.Usage("--file and --from exclude each other").Hint("pass one of the two")
	case len(f.verify.keys) > 0 && f.from == "":
		return problem.Usage("--key is for the release of --from").Hint("pass --from RECORD, or leave it out")
	}
	if f.from != "" {
		earlier, err := a.openForVersions(ctx, f.from, f.verify)
		if err != nil {
			return err
		}
		f.From = earlier.Record
	}
	a.json = a.json || f.format == "json"
	report, err := a.runChecks(ctx, f.CheckOptions, names)
	if err != nil {
		return err
	}
	for i, finding := range report.Findings {
		report.Findings[i].File = a.shorten(finding.File)
		report.Findings[i].Message = a.shorten(finding.Message)
	}
	for i := range report.Unchecked {
		report.Unchecked[i] = a.shorten(report.Unchecked[i])
	}
	err = a.result(report, func() {
		if f.format == "github" {
			a.printAnnotations(report, f.ListUnchecked)
		} else {
			a.printFindings(report, f.ListUnchecked)
		}
	})
	if err == nil && report.Failed() {
		return errReported
	}
	return err
}

// openForVersions opens a record of which only versions and defaults are read. That needs no key,
// but where one is trusted, a record that has been changed must not hide an unsupported upgrade.
func (a *app) openForVersions(ctx context.Context, record string, f verifyFlags) (*releases.Release, error) {
	release, err := a.openRelease(ctx, record, "")
	if err != nil {
		return nil, err
	}
	isOwnDraft := !strings.HasPrefix(record, releases.Scheme) && (release.Key == "" || release.DryRun)
	if isOwnDraft && len(f.keys) == 0 {
		return release, nil
	}
	trust, err := a.trust(ctx, f)
	if errors.Is(err, errNoTrustedKey) {
		return release, nil
	}
	if err != nil {
		return nil, err
	}
	return release, release.VerifySignature(trust)
}

func (a *app) runChecks(ctx context.Context, opts pipeline.CheckOptions, names []string) (report pipeline.Report, err error) {
	if len(opts.Files) > 0 {
		opts.Options, err = a.openForFiles(ctx)
	} else {
		opts.Options, err = a.openPipeline(ctx, reading, names)
	}
	if err != nil {
		return report, err
	}
	for i, file := range opts.Files {
		opts.Files[i] = a.abs(file)
	}
	return pipeline.Check(ctx, opts)
}
