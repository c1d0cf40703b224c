package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/internal/web"
	"github.com/caasrel/caasrel/pipeline"
	"github.com/caasrel/caasrel/spec/workspace"
)

func (a *app) addNetworkFlags(cmd *cobra.Command) {
	network, flags := &a.options.Network, cmd.Flags()
	flags.StringArrayVar(&network.CAFiles, "ca-file", nil, "also trust the authority in this PEM `FILE`")
	flags.BoolVar(&network.PlainHTTP, "plain-http", false, "allow registries without TLS beyond loopback")
	flags.DurationVar(&network.Timeout, "timeout", web.DefaultTimeout, "retry after this `TIME` of silence")
}

// addPipelineFlags is for commands that may fetch or build.
func (a *app) addPipelineFlags(cmd *cobra.Command) {
	a.addWorkspaceFlags(cmd)
	a.addNetworkFlags(cmd)
	o, flags := &a.options, cmd.Flags()
	addDistFlag(cmd, &o.Dists)
	flags.BoolVar(&o.Locked, "locked", false, "refuse a source that caasrel.lock lacks")
	flags.BoolVar(&o.Network.Offline, "offline", false, "refuse to fetch sources from the network")
	flags.BoolVar(&o.NoCache, "no-cache", false, "use no earlier result, and keep none")
	flags.BoolVar(&o.NoDeps, "nodeps", false, "do not check the specs' BuildRequires")
	flags.IntVarP(&o.Jobs, "jobs", "j", 0, "run `N` steps at once (default: twice the cores)")
}

func addDistFlag(cmd *cobra.Command, dists *[]string) {
	cmd.Flags().StringSliceVar(dists, "dist", nil, "distributions, as a `LIST` such as el9,el10")
}

func addInventoryFlags(cmd *cobra.Command, site *pipeline.Site) {
	cmd.Flags().StringArrayVarP(&site.Inventories, "inventory", "i", nil, "an Ansible inventory: a file, folder or program at `PATH`")
	addVariablesFlags(cmd, &site.ExtraVars, &site.VaultPasswordFiles)
}

func addVariablesFlags(cmd *cobra.Command, vars, passwordFiles *[]string) {
	cmd.Flags().StringArrayVarP(vars, "extra-vars", "e", nil, "Ansible `VARS`: NAME=VALUE, YAML, JSON or @FILE")
	cmd.Flags().StringArrayVar(passwordFiles, "vault-password-file", nil, "a `FILE` that holds or prints a password of Ansible Vault; repeatable")
}

// optionsFor returns the pipeline's options for a workspace, which may be nil.
func (a *app) optionsFor(w *workspace.Workspace) pipeline.Options {
	opts := a.options
	opts.Workspace = w
	opts.Env = a.env
	opts.CacheDir = a.cacheDir()
	if len(a.workspace.arches) > 0 {
		opts.Arches, _ = a.arches() // Opening the workspace has refused a wrong one.
	}
	return opts
}

// openPipeline opens the workspace, for work on the named components.
func (a *app) openPipeline(ctx context.Context, how access, names []string) (pipeline.Options, error) {
	w, err := a.openWorkspace(ctx, how)
	if err != nil {
		return pipeline.Options{}, err
	}
	opts := a.optionsFor(w)
	opts.Components = names
	opts.Holder = &a.holder
	return opts, nil
}

// openForFiles does without a workspace if there is none.
func (a *app) openForFiles(ctx context.Context) (pipeline.Options, error) {
	if _, err := workspace.FindRoot(a.dir); err != nil {
		return a.optionsFor(nil), nil //nolint:nilerr // --file works anywhere.
	}
	return a.openPipeline(ctx, reading, nil)
}
