package main

import (
	"context"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/components/stock"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/spec/workspace"
)

type updateResult struct {
	Directory string         `json:"directory"`
	DryRun    bool           `json:"dryRun"`
	Changes   []stock.Change `json:"changes"`
	BumpDue   []string       `json:"bumpDue"`
}

var updateRemarks = map[stock.Action]string{
	stock.Edited:   " (stays; the new one is beside it as " + stock.NewSuffix + ")",
	stock.Obsolete: " (edited, so it stays)",
	stock.Skipped:  " (stays deleted)",
}

func (a *app) updateWorkspace(ctx context.Context, dir string, files stock.Files, dryRun bool) error {
	root, err := workspace.FindRoot(dir)
	if err != nil {
		return err
	}
	if err := a.lockWorkspace(ctx, root, access(!dryRun)); err != nil {
		return err
	}
	plan, err := stock.Update(root, files)
	if err != nil {
		return err
	}
	if !dryRun && len(plan.Edits) > 0 {
		if err := safefile.WriteAll(root, plan.Edits); err != nil {
			return err
		}
	}
	result := updateResult{Directory: root, DryRun: dryRun, Changes: plan.Changes, BumpDue: plan.BumpDue}
	return a.result(result, func() { a.printUpdate(result) })
}

func (a *app) printUpdate(result updateResult) {
	if len(result.Changes) == 0 {
		a.printf("The stock components are up to date.\n")
		return
	}
	for _, c := range result.Changes {
		a.printf("%-8s  %s%s\n", c.Action, c.Path, updateRemarks[c.Action])
	}
	if slices.ContainsFunc(result.Changes, func(c stock.Change) bool { return c.Action == stock.Edited }) {
		a.printf("Merge each %s file into the edited one, and delete it: the other files may depend on what is new in it.\n", stock.NewSuffix)
	}
	if len(result.BumpDue) > 0 {
		a.printf("The changed components need a bump: caasrel bump %s\n", strings.Join(result.BumpDue, " "))
	}
	if result.DryRun {
		a.printf("Dry run: no file was changed.\n")
	}
}
