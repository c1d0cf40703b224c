package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/internal/web"
	"github.com/caasrel/caasrel/releases/advisory"
	"github.com/caasrel/caasrel/spec/workspace"
)

type scanFlags struct {
	verifyFlags
	db, vex string
}

func (a *app) scanCommand() *cobra.Command {
	var f scanFlags
	cmd := &cobra.Command{
		Use:   "scan RECORD...",
		Short: "Say which advisories affect which releases",
		Long: `Verify each release, and match its SBOMs against OSV's advisories for Go and for
the distributions of its bases. It fails if a finding has a fix and no waiver in
caasrel.yaml, or if it lacks an SBOM or data for any part of a release.
oci://HOST/PATH is every release there that is neither withdrawn nor pruned.`,
		Example: `  caasrel scan oci://registry.example.com/caas --key cosign.pub
  caasrel scan releases/2027.1.json --db /srv/osv --vex waivers.vex.json`,
		Args: cobra.MinimumNArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			if f.dir != "" && len(args) > 1 {
				return problem.Usage("--dir has the files of one release").Hint("name one record, or each release's folder")
			}
			return a.scan(ctx, args, f)
		}),
	}
	a.addVerifyFlags(cmd, &f.verifyFlags)
	cmd.Flags().StringVar(&f.db, "db", "", "read OSV data from this folder, zip file or `URL`")
	cmd.Flags().StringVar(&f.vex, "vex", "", "write the waived findings to `FILE`, as OpenVEX")
	return cmd
}

func (a *app) scan(ctx context.Context, records []string, f scanFlags) error {
	config, err := a.configIfAny()
	if err != nil {
		return err
	}
	var vex safefile.Output
	if f.vex != "" {
		if vex, err = safefile.OutputAt(a.abs(f.vex), advisory.IsOwnVEX); err != nil {
			return err
		}
	}
	now := time.Now()
	held := newInventory(advisory.NewScanner(now))
	searched, failures, err := a.searchReleases(ctx, records, f.verifyFlags, held.add)
	if err != nil {
		return err
	}
	if searched == 0 {
		return cmp.Or(errors.Join(failures...), error(problem.New("there is no release to scan").Hint("name one, as in oci://registry.example.com/caas:2027.1")))
	}
	unfetched, err := a.readAdvisories(ctx, held.scanner, f.db, config)
	if err != nil {
		return err
	}
	report := held.report(a.waivers(config, now))
	if f.vex != "" {
		author := cmp.Or(config.Registry, filepath.Base(filepath.Dir(config.Pos.File)))
		if err := writeVEX(ctx, vex, report.vex(author, now)); err != nil {
			return err
		}
	}
	if err := a.result(report, func() { a.printScan(report, searched) }); err != nil {
		return err
	}
	if failures = append(failures, unfetched...); len(failures) > 0 {
		return errors.Join(failures...)
	}
	return report.failure()
}

// configIfAny reads caasrel.yaml, for a command that needs no workspace.
func (a *app) configIfAny() (workspace.Config, error) {
	if root, outside := workspace.FindRoot(a.dir); outside == nil {
		return workspace.ReadConfig(root)
	}
	return workspace.Config{Pos: problem.Pos{File: a.abs(workspace.ConfigName)}}, nil
}

// readAdvisories returns an error in unfetched for each ecosystem that it had to go without.
func (a *app) readAdvisories(ctx context.Context, scanner *advisory.Scanner, db string, config workspace.Config) (unfetched []error, err error) {
	if db != "" && !workspace.IsURL(db) {
		return nil, scanner.Read(ctx, a.abs(db))
	}
	client, err := web.New(a.options.Network)
	if err != nil {
		return nil, err
	}
	scratch, remove, err := safefile.Scratch()
	if err != nil {
		return nil, err
	}
	defer remove()
	cache := store.Open(ctx, a.cacheDir(), scratch, false)
	remote := advisory.Remote{URL: cmp.Or(db, advisory.PublicExport), Client: client, Cache: cache, Mirror: config.Mirrored}
	return scanner.Fetch(ctx, remote), ctx.Err()
}

// waivers returns those that still hold, and warns of the others.
func (a *app) waivers(config workspace.Config, now time.Time) (holding []advisory.Waiver) {
	for _, w := range config.Advisories {
		if w.HasEnded(now) {
			a.notef("warning: %s: the waiver of %s expired on %s; remove it, or give it a later date", w.Pos, w.ID, w.Until)
		} else {
			holding = append(holding, advisory.Waiver{ID: w.ID, Reason: w.Reason, Until: w.Until})
		}
	}
	return holding
}

func writeVEX(ctx context.Context, out safefile.Output, vex *advisory.VEX) error {
	data, err := vex.Encode()
	if err != nil {
		return err
	}
	return out.Write(ctx, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}
