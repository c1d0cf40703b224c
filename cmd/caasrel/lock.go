package main

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline"
	"github.com/caasrel/caasrel/spec/workspace"
)

type lockUpdateResult struct {
	pipeline.LockUpdate
	DryRun bool `json:"dryRun"`
	// BumpCommand is empty if nothing needs a bump.
	BumpCommand string `json:"bumpCommand"`
}

func (a *app) lockCommand() *cobra.Command {
	var update, dryRun bool
	cmd := &cobra.Command{
		Use:   "lock [NAME...]",
		Short: "Fetch the sources, and pin them in caasrel.lock",
		Long: `Fetch every URL and base image into the cache, and write their digests to
caasrel.lock. Each build root's dnf chooses the RPMs for the BuildRequires,
which are pinned too. After that, a build works with --locked and --offline.
--update says what has moved, and which components then need a bump.`,
		Example: `  caasrel lock --arch amd64,arm64
  caasrel lock --update --dry-run etcd`,
		RunE: a.action(func(ctx context.Context, args []string) error {
			switch {
			case update:
				return a.updateLock(ctx, args, dryRun)
			case dryRun:
				return problem.Usage("--dry-run needs --update").Hint("add --update, or leave --dry-run out")
			}
			return a.lock(ctx, args)
		}),
	}
	a.addPipelineFlags(cmd)
	cmd.Flags().BoolVar(&update, "update", false, "accept changed sources, and take a build root's newest RPMs")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what --update would move, and leave the lock as it is")
	return cmd
}

func (a *app) lock(ctx context.Context, names []string) error {
	opts, err := a.openPipeline(ctx, changing, names)
	if err != nil {
		return err
	}
	pins, err := pipeline.Lock(ctx, opts)
	if err != nil {
		return err
	}
	return a.result(pins, func() { a.printPins(pins) })
}

func (a *app) printPins(pins pipeline.Pins) {
	a.printf("%s pins %s and %s.\n", workspace.LockName, count(len(pins.Files), "file"), count(len(pins.Images), "base image"))
}

func (a *app) updateLock(ctx context.Context, names []string, dryRun bool) error {
	opts, err := a.openPipeline(ctx, access(!dryRun), names)
	if err != nil {
		return err
	}
	named, err := opts.Workspace.Select(names)
	if err != nil {
		return err
	}
	update, err := pipeline.UpdateLock(ctx, opts, dryRun)
	if err != nil {
		return err
	}
	result := lockUpdateResult{LockUpdate: update, DryRun: dryRun}
	for _, c := range update.NeedsBump {
		result.BumpCommand = cmp.Or(result.BumpCommand, "caasrel bump") + " " + c.Name
	}
	return a.result(result, func() {
		a.printMoves(update, workspace.Names(named))
		a.printNeedsBump(result)
		if dryRun {
			a.printf("This was a dry run: %s is as it was.\n", workspace.LockName)
		} else {
			a.printPins(update.Pins)
		}
	})
}

func (a *app) printMoves(update pipeline.LockUpdate, named []string) {
	if len(update.Moves) == 0 {
		a.printf("Nothing has moved.\n")
		return
	}
	table := pinTable{}
	var shared []string
	for _, move := range update.Moves {
		table.add(pinRow{string(move.Kind), move.Name, move.In, cmp.Or(move.From, "(new)"), cmp.Or(move.To, "(dropped)")}, move.Components...)
		others := slices.DeleteFunc(slices.Clone(move.Components), func(name string) bool { return slices.Contains(named, name) })
		if move.In == "" && move.From != "" && len(others) > 0 {
			shared = append(shared, move.Name+" has one pin, so it moves for "+strings.Join(others, ", ")+" too.")
		}
	}
	a.table(table.rows("FROM", "TO"))
	a.printf("\n")
	for _, line := range shared {
		a.printf("%s\n", line)
	}
}

func (a *app) printNeedsBump(result lockUpdateResult) {
	if len(result.NeedsBump) == 0 {
		a.printf("No component needs a bump for that.\n")
		return
	}
	a.printf("These need a bump, if their present versions are published:\n")
	var rows [][]string
	for _, c := range result.NeedsBump {
		rows = append(rows, []string{"  " + c.Name, strings.Join(c.Inputs, ", ")})
	}
	a.table(rows)
	a.printf("After the update, run `%s`. On an older release's branch, use `caasrel bump --hotfix`.\n", result.BumpCommand)
}
