package main

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/pipeline"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/workspace"
)

func (a *app) mergeCommand() *cobra.Command {
	var f buildFlags
	cmd := &cobra.Command{
		Use:   "merge RECORD_OR_DIR...",
		Short: "Join parts that were built apart into one release",
		Long: `Check each part's signature and files, gather the files, and sign the record
that one machine would have made. Parts that disagree are refused. All parts,
those of a dry run too, must be signed with the key that merge is given.`,
		Example: `  caasrel build etcd --out parts/etcd --key cosign.key
  caasrel build coredns --out parts/coredns --key cosign.key
  caasrel merge parts/* --key cosign.key`,
		Args: cobra.MinimumNArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error { return a.merge(ctx, f, args) }),
	}
	flags := cmd.Flags()
	flags.StringVar(&a.out, "out", "", "write the output to `DIR` (default: dist)")
	flags.StringVar(&f.name, "name", "", "also keep the record as releases/`NAME`.json")
	flags.StringVar(&a.signing.key, "key", "", "the parts' cosign `KEY`: a file, or env://NAME")
	flags.StringVar(&a.signing.rpmKey, "rpm-key", "", "sign the repository with this OpenPGP `KEY`")
	flags.BoolVar(&f.repo, "repo", false, "make the RPMs' folder a yum repository")
	flags.BoolVar(&a.signing.noSign, "no-sign", false, "use no key, for parts that are not signed")
	cmd.MarkFlagsMutuallyExclusive("no-sign", "key")
	cmd.MarkFlagsMutuallyExclusive("no-sign", "rpm-key")
	return cmd
}

func (a *app) merge(ctx context.Context, f buildFlags, paths []string) error {
	if err := f.validate(); err != nil {
		return err
	}
	var parts []*releases.Release
	for _, path := range paths {
		part, err := releases.Open(a.abs(path))
		if err != nil {
			return err
		}
		parts = append(parts, part)
	}
	// A workspace is optional, and only lends its folder, its keys and its components' names.
	w := &workspace.Workspace{Root: a.dir}
	if root, err := workspace.FindRoot(a.dir); err == nil {
		w.Root = root
		if w.Config, err = workspace.ReadConfig(root); err != nil {
			return err
		}
	}
	m := releases.Merging{Out: cmp.Or(a.abs(a.out), w.Path("dist")), Name: f.name, Repo: f.repo}
	dryRun := parts[0].DryRun
	if dryRun {
		m.Out = filepath.Join(m.Out, "dry-run")
	} else if f.name != "" {
		m.Keep = w.Path(filepath.Join(workspace.RecordsDir, f.name+".json"))
	}
	cosignKey, rpmKey := a.chooseKeys(w, dryRun)
	var err error
	if m.Key, err = a.cosignKey(cosignKey); err == nil && f.repo {
		m.RPMKey, err = a.rpmKey(rpmKey)
	}
	if err != nil {
		return err
	}
	record, err := releases.Merge(ctx, parts, m)
	if err != nil {
		return err
	}
	for _, c := range record.Components {
		if len(c.Inputs) == 0 {
			a.notef("warning: no part built %s: the release has only those of its images that others embed", c.Name)
		}
	}
	for _, name := range a.componentNames(ctx) {
		if !slices.ContainsFunc(record.Components, func(c releases.Component) bool { return c.Name == name }) {
			a.notef("warning: no part has %s, which is a component of this workspace", name)
		}
	}
	return a.result(record, func() {
		a.printf("Merged %s.\n", count(len(parts), "part"))
		a.printBuild(record, pipeline.Build{Out: m.Out, Repo: m.Repo, DryRun: record.DryRun})
	})
}
