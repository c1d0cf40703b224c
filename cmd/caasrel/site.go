package main

import (
	"context"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/pipeline"
	"github.com/caasrel/caasrel/spec/workspace"
)

// siteFlags say where a release is deployed, as Ansible's flags do.
type siteFlags struct{ inventories, extra []string }

func (f *siteFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&f.inventories, "inventory", "i", nil, "an Ansible inventory: a file, folder or program at `PATH`")
	f.addExtra(cmd)
}

func (f *siteFlags) addExtra(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&f.extra, "extra-vars", "e", nil, "Ansible `VARS`: NAME=VALUE, YAML, JSON or @FILE")
}

func (a *app) site(ctx context.Context, f siteFlags) (site pipeline.Site, err error) {
	defer func() {
		for _, path := range pipeline.Vaults(site.Inventory, site.Extra) {
			a.notef("warning: %s is encrypted with Ansible Vault: its variables are left out, so defaults may stand in for them", path)
		}
	}()
	if site.Extra, err = pipeline.ParseExtra(f.extra); err != nil || len(f.inventories) == 0 {
		return site, err
	}
	// An inventory program needs its cloud's credentials, but never the signing keys.
	signing := regexp.MustCompile(`^(` + cosignPassword + `|` + rpmPassword + `)=|(COSIGN|SIGSTORE|PGP) PRIVATE KEY`)
	site.Inventory, err = pipeline.LoadInventory(ctx, f.inventories, slices.DeleteFunc(slices.Clone(a.env), func(entry string) bool {
		return signing.MatchString(entry)
	}))
	return site, err
}

// optionalSession returns nil outside a workspace, where --file still works.
func (a *app) optionalSession(ctx context.Context) (*pipeline.Session, error) {
	if _, err := workspace.FindRoot(a.dir); err != nil {
		return nil, nil
	}
	w, err := a.openWorkspace(ctx, reading)
	if err != nil {
		return nil, err
	}
	return a.sessionFor(ctx, w)
}
