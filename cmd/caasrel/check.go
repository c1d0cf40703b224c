package main

import (
	"context"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline"
)

type checkFlags struct {
	siteFlags
	files                    []string
	format, kubernetes, base string
	strict                   bool
}

func (f *checkFlags) add(cmd *cobra.Command) {
	f.siteFlags.add(cmd)
	cmd.Flags().BoolVar(&f.strict, "strict", false, "treat warnings as errors")
	cmd.Flags().StringVar(&f.kubernetes, "kubernetes", "", "judge APIs by this `VERSION`, not the shipped one")
}

func (a *app) checking(ctx context.Context, f checkFlags) (pipeline.Checking, error) {
	how := pipeline.Checking{Strict: f.strict, Kubernetes: strings.TrimPrefix(f.kubernetes, "v")}
	_, err := semver.NewVersion(how.Kubernetes)
	if f.kubernetes != "" && err != nil {
		return how, problem.Usage("--kubernetes %q is no version", f.kubernetes).Hint("write it as 1.34.3")
	}
	how.Site, err = a.site(ctx, f.siteFlags)
	return how, err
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
  caasrel check --file daemonset.yaml --kubernetes 1.34.3`,
		RunE: a.action(func(ctx context.Context, args []string) error { return a.check(ctx, f, args) }),
	}
	a.addSessionFlags(cmd)
	f.add(cmd)
	cmd.Flags().StringArrayVar(&f.files, "file", nil, "check only this manifest or variables `FILE`; repeatable")
	cmd.Flags().StringVar(&f.base, "base", "", "report bumps that were forgotten since `GITREF`")
	cmd.Flags().StringVar(&f.format, "format", "text", "`FORM` of the findings: text, json or github")
	return cmd
}

func (a *app) check(ctx context.Context, f checkFlags, names []string) error {
	if formats := []string{"text", "json", "github"}; !slices.Contains(formats, f.format) {
		return problem.Usage("unknown --format %q", f.format).Hint("%s", problem.Suggest(f.format, formats))
	} else if len(f.files) > 0 && len(names) > 0 {
		return problem.Usage("--file and component names exclude each other").Hint("pass one of the two")
	} else if len(f.files) > 0 && f.base != "" {
		return problem.Usage("--file and --base exclude each other").Hint("pass one of the two")
	}
	a.json = a.json || f.format == "json"
	report, err := a.runChecks(ctx, f, names)
	if err != nil {
		return err
	}
	for i := range report.Findings {
		report.Findings[i].File, report.Findings[i].Message = a.shorten(report.Findings[i].File), a.shorten(report.Findings[i].Message)
	}
	for i := range report.Unchecked {
		report.Unchecked[i] = a.shorten(report.Unchecked[i])
	}
	err = a.result(report, func() {
		if f.format == "github" {
			a.printAnnotations(report)
		} else {
			a.printFindings(report)
		}
	})
	if err == nil && report.Failed() {
		return errReported
	}
	return err
}

func (a *app) runChecks(ctx context.Context, f checkFlags, names []string) (none pipeline.Report, err error) {
	how, err := a.checking(ctx, f)
	if err != nil {
		return none, err
	}
	if len(f.files) > 0 {
		s, err := a.optionalSession(ctx)
		if err != nil {
			return none, err
		}
		var files []string
		for _, file := range f.files {
			files = append(files, a.abs(file))
		}
		return s.CheckFiles(ctx, files, how)
	}
	s, components, err := a.openSession(ctx, reading, names)
	if err != nil {
		return none, err
	}
	var unchecked []string
	if f.base != "" {
		since, err := pipeline.Since(ctx, a.repo(s.Workspace()), s.Workspace(), f.base)
		if err != nil {
			return none, err
		}
		for _, c := range components {
			if err := since.Forgotten(c); err != nil {
				how.Forgotten = append(how.Forgotten, err)
			} else if err := since.Of(c).Err; err != nil {
				unchecked = append(unchecked, "whether "+c.Name+" needs a bump: "+err.Error())
			}
		}
	}
	report, err := s.Check(ctx, components, how)
	report.Unchecked = append(report.Unchecked, unchecked...)
	return report, err
}
