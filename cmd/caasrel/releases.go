package main

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/workspace"
)

// listedRelease is a named release as the command releases prints it.
type listedRelease struct {
	Name   string           `json:"name"`
	Commit *releases.Commit `json:"commit,omitempty"`
	// Versions maps each component to its VERSION-RELEASE.
	Versions  map[string]string    `json:"versions"`
	Pruned    bool                 `json:"pruned,omitempty"`
	Withdrawn *releases.Withdrawal `json:"withdrawn,omitempty"`
}

func (l listedRelease) status() string {
	var words []string
	if l.Pruned {
		words = append(words, "pruned")
	}
	if l.Withdrawn != nil {
		words = append(words, "withdrawn: "+l.Withdrawn.String())
	}
	return strings.Join(words, ", ")
}

func (a *app) releasesCommand() *cobra.Command {
	var f verifyFlags
	var address string
	cmd := &cobra.Command{
		Use:   "releases",
		Short: "List the named releases",
		Long: `List the releases that the registry keeps, oldest first. With no registry, list
those in the workspace's folder releases. No record's signature is checked. A
release shows as withdrawn by a trusted key or, if there is none, by its own.`,
		Example: "  caasrel releases --registry registry.example.com/caas",
		Args:    cobra.NoArgs,
		RunE:    a.action(func(ctx context.Context, _ []string) error { return a.listReleases(ctx, address, f) }),
	}
	a.addTrustFlags(cmd, &f)
	cmd.Flags().StringVar(&address, "registry", "", "list those at `HOST/PATH`")
	return cmd
}

func (a *app) findReleases(ctx context.Context, address string) ([]*releases.Release, error) {
	address = cmp.Or(address, a.getenv("CAASREL_REGISTRY"))
	if address == "" {
		root, err := workspace.FindRoot(a.dir)
		if err != nil {
			return nil, problem.Usage("there is neither a registry nor a workspace to list").Hint("pass --registry HOST/PATH")
		}
		config, err := workspace.ReadConfig(root)
		if err != nil {
			return nil, err
		}
		if config.Registry == "" {
			return releases.ListDir(filepath.Join(root, workspace.RecordsDir))
		}
		address = config.Registry
	}
	registry, err := images.Registry(address, a.options.Network)
	if err != nil {
		return nil, err
	}
	return releases.List(ctx, registry)
}

func (a *app) listReleases(ctx context.Context, address string, f verifyFlags) error {
	found, err := a.findReleases(ctx, address)
	if err != nil {
		return err
	}
	trust := sync.OnceValues(func() (releases.Trust, error) { return a.trustIfAny(ctx, f) })
	list := []listedRelease{}
	rows := [][]string{{"NAME", "COMMIT", "DATE", "VERSIONS"}}
	for _, r := range found {
		entry := listedRelease{Name: r.Name, Commit: r.Commit, Versions: map[string]string{}, Pruned: r.Pruned}
		if entry.Withdrawn, err = r.ListedWithdrawal(ctx, trust); err != nil {
			return err
		}
		var versions []string
		for _, c := range r.Components {
			entry.Versions[c.Name] = c.Version + "-" + c.Release
			versions = append(versions, c.Name+" "+entry.Versions[c.Name])
		}
		commit, date := describeCommit(r.Commit)
		list = append(list, entry)
		rows = append(rows, []string{r.Name, commit, date, strings.Join(versions, ", "), entry.status()})
	}
	if slices.ContainsFunc(list, func(l listedRelease) bool { return l.status() != "" }) {
		rows[0] = append(rows[0], "STATUS")
	}
	return a.result(list, func() { a.table(rows) })
}

func describeCommit(c *releases.Commit) (commit, date string) {
	if c == nil {
		return "-", "-"
	}
	commit = c.ID[:min(len(c.ID), 12)]
	if !c.Clean {
		commit += "-dirty"
	}
	date, _, _ = strings.Cut(c.Date, "T")
	return commit, date
}

func (a *app) pullCommand() *cobra.Command {
	var f verifyFlags
	var out string
	cmd := &cobra.Command{
		Use:   "pull RECORD --out DIR",
		Short: "Write a release's record, RPMs and SBOMs to a folder",
		Long: `Verify a release, and write its record, RPMs and SBOMs. Its images stay in the
registry.`,
		Example: "  caasrel pull oci://registry.example.com/caas:2027.1 --key cosign.pub",
		Args:    cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			release, trust, err := a.openWithTrust(ctx, args[0], f)
			if err != nil {
				return err
			}
			record, err := release.Pull(ctx, trust, a.abs(out))
			if err != nil {
				return err
			}
			path := a.shorten(filepath.Join(a.abs(out), releases.RecordName))
			return a.result(arrival{path, record}, func() { a.printf("wrote %s and %s\n", path, count(len(record.AllRPMs()), "RPM")) })
		}),
	}
	a.addVerifyFlags(cmd, &f)
	cmd.Flags().StringVar(&out, "out", "dist", "write the release to `DIR`")
	return cmd
}
