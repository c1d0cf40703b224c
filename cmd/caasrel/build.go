package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/pipeline"
)

func addKindFlags(cmd *cobra.Command, kinds *pipeline.Kinds) {
	cmd.Flags().BoolVar(&kinds.RPMs, "rpm", false, "the RPMs (with neither this nor --image: both)")
	cmd.Flags().BoolVar(&kinds.Images, "image", false, "the images")
}

var buildFlagGroups = []flagGroup{
	{"What to build", []string{"rpm", "image", "srpm", "arch", "dist", "from"}},
	{"Macros and values", []string{"define", "macros", "with", "without", "set", "values"}},
	{"Sources and reuse", []string{"locked", "offline", "no-cache", "rebuild", "jobs"}},
	{"Running the specs", []string{"nodeps", "no-sandbox", "nocheck"}},
	{"Checks", []string{"inventory", "extra-vars", "vault-password-file", "kubernetes", "strict", "list-unchecked", "smoke"}},
	{"Publishing", []string{"name", "partial", "registry", "out", "repo", "no-push"}},
	{"Signing", []string{"key", "rpm-key", "bundles", "revoked", "no-sign"}},
	{"Dry runs", []string{"dry-run", "dry-run-registry", "overwrite"}},
	{"Network", []string{"ca-file", "plain-http", "timeout"}},
}

func (a *app) buildCommand() *cobra.Command {
	var opts pipeline.BuildOptions
	cmd := &cobra.Command{
		Use:   "build [NAME...]",
		Short: "Check, render, pack, push, sign and record a release",
		Long: `Build the named components, or all. Nothing is published until everything is
built and checked, and a tag is set only once its image is signed. Running it
again finishes what is missing. A version that is published is reused, and never
replaced. With no registry, images go to dist/oci.`,
		Example: `  caasrel build --rpm --image --dry-run
  caasrel build --registry registry.example.com/caas --key cosign.key \
    --rpm-key rpm.asc --name 2027.1
  caasrel build kubernetes --from oci://registry.example.com/caas:2027.1`,
		RunE: a.action(func(ctx context.Context, args []string) error { return a.build(ctx, opts, args) }),
	}
	a.addPipelineFlags(cmd)
	addKindFlags(cmd, &opts.Kinds)
	cmd.Flags().BoolVar(&opts.SourceRPMs, "srpm", false, "the source RPMs too, beside the RPMs")
	cmd.Flags().BoolVar(&a.options.NoCheck, "nocheck", false, "skip each spec's %check")
	addCheckFlags(cmd, &opts.Checks)
	cmd.Flags().BoolVar(&opts.Smoke, "smoke", false, "boot and install the release before publishing it")
	flags := cmd.Flags()
	a.addPublishingFlags(cmd)
	flags.BoolVar(&a.publishing.NoSign, "no-sign", false, "sign nothing: for publish, or for a push without a key")
	flags.BoolVar(&a.publishing.DryRun, "dry-run", false, "rehearse against an embedded or loopback registry")
	flags.StringVar(&a.publishing.DryRunRegistry, "dry-run-registry", "", "rehearse against `HOST/PATH`, such as a CI service")
	flags.BoolVar(&a.publishing.Overwrite, "overwrite", false, "let a dry run move tags")
	flags.BoolVar(&a.publishing.NoPush, "no-push", false, "read the registry, and leave the push to merge or publish")
	flags.StringVar(&opts.From, "from", "", "a hotfix: take all but the named from this `RECORD`")
	flags.BoolVar(&opts.Rebuild, "rebuild", false, "build what is published too, and fail if it differs")
	cmd.MarkFlagsMutuallyExclusive("no-push", "dry-run")
	cmd.MarkFlagsMutuallyExclusive("no-sign", "rpm-key")
	groupFlags(cmd, buildFlagGroups)
	return cmd
}

func (a *app) build(ctx context.Context, opts pipeline.BuildOptions, names []string) (err error) {
	if opts.Publishing, err = a.publishingOptions(); err != nil {
		return err
	}
	if err := opts.Validate(); err != nil {
		return err
	}
	if opts.Options, err = a.openPipeline(ctx, changing, names); err != nil {
		return err
	}
	opts.From = a.recordPath(opts.From)
	result, err := pipeline.Build(ctx, opts)
	if err != nil {
		return err
	}
	return a.result(result, func() { a.printBuild(result) })
}
