package main

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/pipeline"
	"github.com/caasrel/caasrel/releases/skew"
	"github.com/caasrel/caasrel/spec/bump"
	"github.com/caasrel/caasrel/spec/workspace"
)

type bumpFlags struct {
	upstream, release, message, base, registry string
	hotfix, force, dryRun, changed, commit     bool
	fixes                                      []string
}

type bumpResult struct {
	DryRun  bool          `json:"dryRun"`
	Changes []bump.Change `json:"changes"`
	Files   []string      `json:"files"`
	LockDue bool          `json:"lockDue"`
	Diff    string        `json:"diff,omitempty"`
}

func (a *app) bumpCommand() *cobra.Command {
	var f bumpFlags
	cmd := &cobra.Command{
		Use:   "bump [NAME...]",
		Short: "Raise a component's release or upstream version",
		Long: `Raise the release by one, or set the upstream version and start the release
again. Followers, owners of pinned files and components that embed its digests
are bumped with it. Either every file changes, or none. With a registry, warn
if a new version is published already.`,
		Example: `  caasrel bump kubernetes
  caasrel bump kubernetes --upstream minor --dry-run
  caasrel bump kubernetes --hotfix --fixes CVE-2027-1234
  caasrel bump --changed --base origin/main --commit`,
	}
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		if cmd.Flags().Changed("fixes") && len(f.fixes) == 0 {
			return problem.Usage("--fixes is empty").Hint("name an advisory, as in CVE-2027-1234, or leave --fixes out")
		}
		return a.bump(ctx, f, args)
	})
	a.addWorkspaceFlags(cmd)
	a.addNetworkFlags(cmd)
	addBaseFlag(cmd, &f.base)
	flags := cmd.Flags()
	flags.BoolVar(&f.changed, "changed", false, "bump whatever changed and has not been bumped")
	flags.BoolVar(&f.commit, "commit", false, "commit the edited files, and no others")
	flags.StringVar(&f.upstream, "upstream", "", "major, minor, patch, latest, or a `VERSION`")
	flags.BoolVar(&f.hotfix, "hotfix", false, "go from 4 to 4.1, which sorts below 5")
	flags.StringVar(&f.release, "release", "", "set the release to `RELEASE`")
	flags.StringVar(&f.registry, "registry", "", "warn if `HOST/PATH` has the new version")
	flags.StringVarP(&f.message, "message", "m", "", "the changelog entry's `TEXT`")
	flags.StringSliceVar(&f.fixes, "fixes", nil, "the `ID` of an advisory that this fixes; repeatable")
	flags.BoolVar(&f.force, "force", false, "let --upstream or --release go backwards")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the diff, and change nothing")
	return cmd
}

func (f bumpFlags) validate(names []string) error {
	switch {
	case f.changed && (len(names) > 0 || f.upstream != ""):
		return problem.Usage("--changed takes no component names and no --upstream").Hint("run the two bumps one after the other")
	case f.changed && f.release != "":
		return problem.Usage("--changed takes no --release").Hint("name the components whose release to set")
	case !f.changed && f.base != "":
		return problem.Usage("--base needs --changed").Hint("add --changed, or leave --base out")
	case !f.changed && len(names) == 0:
		return problem.Usage("name a component to bump").Hint("`caasrel list` shows them; or pass --changed")
	}
	if _, err := workspace.AdvisoryIDs(f.fixes); err != nil {
		return problem.Usage("--fixes: %w", err)
	}
	return nil
}

func (a *app) bump(ctx context.Context, f bumpFlags, names []string) error {
	if err := f.validate(names); err != nil {
		return err
	}
	w, err := a.openWorkspace(ctx, access(!f.dryRun))
	if err != nil {
		return err
	}
	if f.commit {
		if _, err := a.repo(w).Top(ctx); err != nil {
			return err
		}
	}
	plan, err := a.planBump(ctx, w, f, names)
	if err != nil {
		return err
	}
	if len(plan.Changes) == 0 && len(f.fixes) > 0 {
		return problem.New("nothing needs a bump, so no version would fix %s", strings.Join(f.fixes, ", ")).
			Hint("name the component; or, if its version has the fix already, add that to NAME.bumps.yaml beside its spec")
	}
	if !f.dryRun && len(plan.Files) > 0 {
		if err := safefile.WriteAll(w.Root, plan.Files); err != nil {
			return err
		}
		if f.commit {
			if err := a.commitBump(ctx, w, f, plan); err != nil {
				return err
			}
		}
	}
	for _, note := range plan.Notes {
		a.notef("%s", note)
	}
	for _, change := range plan.Changes {
		for _, fault := range skew.Step(change.Name, change.Old, change.New) {
			a.notef("warning: %s: %s\n  hint: %s", fault.Message, fault.Consequence, fault.Fix)
		}
	}
	a.warnOfTaken(ctx, w, f.registry, plan.Changes)
	return a.reportBump(w, plan, f.dryRun)
}

func (a *app) planBump(ctx context.Context, w *workspace.Workspace, f bumpFlags, names []string) (*bump.Plan, error) {
	repo := a.repo(w)
	req := bump.Request{Hotfix: f.hotfix, Force: f.force, Message: f.message, Fixes: f.fixes, Now: time.Now(), Author: sync.OnceValue(func() string { return repo.Identity(ctx) })}
	if f.changed {
		if _, err := w.Select(nil); err != nil {
			return nil, err
		}
		since, err := pipeline.ChangesSince(ctx, a.optionsFor(w), cmp.Or(f.base, "HEAD"))
		if err != nil {
			return nil, err
		}
		return since.Bump(w, req)
	}
	var named []*workspace.Component
	for _, name := range names {
		found, err := w.FindAll(name)
		if err != nil {
			return nil, err
		}
		named = append(named, found...)
	}
	for _, c := range named {
		var err error
		upstream := f.upstream
		if bump.IsRelative(upstream) {
			if upstream, err = a.listedUpstream(ctx, w, c, upstream); err != nil {
				return nil, err
			} else if upstream == "" {
				continue
			}
		}
		req.Targets = append(req.Targets, bump.Target{Component: c, Upstream: upstream, Release: f.release})
	}
	return bump.Make(w, req)
}

func (a *app) commitBump(ctx context.Context, w *workspace.Workspace, f bumpFlags, plan *bump.Plan) error {
	var versions, files []string
	for _, c := range plan.Changes {
		versions = append(versions, c.Name+" to "+c.New)
	}
	for _, file := range plan.Files {
		files = append(files, file.Path)
	}
	message := "Bump " + strings.Join(versions, ", ")
	if f.message != "" {
		message = f.message + "\n\n" + message
	}
	submodules, err := a.repo(w).Commit(ctx, message, files)
	if err != nil {
		return problem.New("the files are bumped, but not committed: %w", err).Hint("mend that, and commit them with git; do not bump again")
	}
	for _, dir := range submodules {
		a.notef("The submodule %s has a new commit too. Push it first.", a.shorten(dir))
	}
	if f.changed && !a.repo(w).Clean(ctx) {
		a.notef("Other changes are not committed. Add those that this bump is for with: git commit --amend")
	}
	return nil
}

func (a *app) reportBump(w *workspace.Workspace, plan *bump.Plan, dryRun bool) error {
	result := bumpResult{DryRun: dryRun, Changes: plan.Changes, Files: []string{}, LockDue: plan.LockDue}
	for _, file := range plan.Files {
		name := strings.TrimPrefix(file.Path, w.Root+"/")
		result.Files = append(result.Files, name)
		if dryRun {
			old := "a/" + name
			if file.Create {
				old = "/dev/null"
			}
			result.Diff += udiff.Unified(old, "b/"+name, string(file.Old), string(file.New))
		}
	}
	return a.result(result, func() {
		a.printf("%s", result.Diff)
		var rows [][]string
		for _, c := range plan.Changes {
			row := []string{c.Name, c.Old + " -> " + c.New}
			if c.Reason != "" {
				row = append(row, "("+c.Reason+")")
			}
			rows = append(rows, row)
		}
		a.table(rows)
		if len(rows) == 0 {
			a.printf("Nothing needs a bump.\n")
		} else if dryRun {
			a.printf("Dry run: no file was changed.\n")
		}
		if plan.LockDue {
			a.printf("The sources have changed. Pin them with: caasrel lock\n")
		}
	})
}
