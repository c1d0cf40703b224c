package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/pipeline"
)

// matrix is a GitHub Actions matrix. Any other key would become one of its axes.
type matrix struct {
	Include []matrixJob `json:"include"`
}

type matrixJob struct {
	Component string `json:"component"`
	Package   string `json:"package"`
	Version   string `json:"version"`
	Release   string `json:"release"`
	Tag       string `json:"tag"`
}

func (a *app) planCommand() *cobra.Command {
	var kinds pipeline.Kinds
	cmd := &cobra.Command{
		Use:   "plan [NAME...]",
		Short: "List what a build would do, or give it as a CI matrix",
		Long: `List the steps that make the named components, or all, each after those that it
needs. Nothing is fetched or built. With --json, print a GitHub Actions matrix
with a job for each component; "caasrel merge" joins what the jobs make.`,
		Example: `  caasrel plan hyperkube
  echo "matrix=$(caasrel plan --json | jq -c .)" >> "$GITHUB_OUTPUT"`,
		RunE: a.action(func(ctx context.Context, args []string) error { return a.plan(ctx, kinds, args) }),
	}
	a.addWorkspaceFlags(cmd)
	addDistFlag(cmd, &a.options.Dists)
	addKindFlags(cmd, &kinds)
	return cmd
}

func (a *app) plan(ctx context.Context, kinds pipeline.Kinds, names []string) error {
	opts, err := a.openPipeline(ctx, reading, names)
	if err != nil {
		return err
	}
	components, err := pipeline.Select(opts)
	if err != nil {
		return err
	}
	steps, err := pipeline.Plan(ctx, opts, kinds)
	if err != nil {
		return err
	}
	jobs := matrix{Include: []matrixJob{}}
	for _, c := range components {
		evr := c.Spec.Main().EVR()
		jobs.Include = append(jobs.Include, matrixJob{c.Name, c.Package(), evr.Version, evr.Release, c.Tag})
	}
	return a.result(jobs, func() {
		for _, step := range steps {
			a.printf("%s\n", step.Name)
			if len(step.Needs) > 0 {
				a.printf("    after %s\n", strings.Join(step.Needs, "\n    after "))
			}
		}
		a.printf("\n%s for %s. A build skips those whose result is cached.\n", count(len(steps), "step"), count(len(components), "component"))
	})
}
