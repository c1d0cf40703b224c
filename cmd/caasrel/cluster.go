package main

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/internal/paths"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline"
	"github.com/caasrel/caasrel/spec/workspace"
)

func (a *app) smokeCommand() *cobra.Command {
	var opts pipeline.SmokeOptions
	var from string
	var f verifyFlags
	cmd := &cobra.Command{
		Use:   "smoke",
		Short: "Boot the release's own control plane, or install its RPMs",
		Long: `Start three etcd members, an API server, the controller manager and the
scheduler on loopback, from the release's images and with the roles' flags.
Apply every manifest as a dry run, have a Deployment's pod scheduled, stop the
first member, and prove that a write still succeeds.

With --from, first verify and boot that release, write data, roll one master
at a time to this release, and read the data back.

With --install, boot nothing: have each build root's dnf install and remove the
RPMs, with their scriptlets. With --from too, also upgrade from that release,
and check that edited settings are kept.`,
		Example: `  caasrel smoke --set etcd.mode=proxy
  caasrel smoke --from releases/2027.1.json --key cosign.pub
  caasrel smoke --install --from releases/2027.1.json --key cosign.pub`,
		Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) (err error) {
			if from == "" && (len(f.keys) > 0 || f.dir != "") {
				return problem.Usage("--key and --dir are for the release of --from").Hint("pass --from RECORD, or leave them out")
			}
			if opts.Options, err = a.openPipeline(ctx, reading, nil); err != nil {
				return err
			}
			if from != "" {
				if opts.From, opts.Trust, err = a.openWithTrust(ctx, from, f); err != nil {
					return err
				}
			}
			result, err := pipeline.Smoke(ctx, opts)
			if err != nil {
				return err
			}
			return a.result(result, func() {
				kept, verdict := "the cluster's data", "The release boots, takes its manifests, and survives the loss of an etcd member."
				if opts.Install {
					kept, verdict = "edited settings", "The release's packages install, and can be removed."
				}
				if from != "" {
					a.printf("The upgrade from %s keeps %s.\n", from, kept)
				}
				a.printf("%s\n", verdict)
			})
		}),
	}
	a.addPipelineFlags(cmd)
	addVariablesFlags(cmd, &opts.ExtraVars, &opts.VaultPasswordFiles)
	cmd.Flags().BoolVar(&opts.Install, "install", false, "install the RPMs in each build root, and boot nothing")
	cmd.Flags().StringVar(&from, "from", "", "start from this `RECORD`, and upgrade it")
	cmd.Flags().StringArrayVar(&f.keys, "key", nil, "trust this cosign `KEY` for --from; repeatable")
	cmd.Flags().StringVar(&f.dir, "dir", "", "find the files of --from in `DIR`")
	addRevokedFlag(cmd, &f.revoked)
	return cmd
}

func (a *app) pkiCommand() *cobra.Command {
	var opts pipeline.PKIOptions
	cmd := &cobra.Command{
		Use:   "pki -i INVENTORY",
		Short: "Make a cluster's certificates and kubeconfigs",
		Long: `Write the authorities, and each host's certificates and kubeconfigs under the
names that the roles expect. Keys that exist are kept.

List the authorities in caasrel.clusters, which is meant to be committed. Stop
if that file has other authorities for these masters than the folder has.`,
		Example: "  caasrel pki -i hosts.yaml --set loadBalancer.host=api.example.com",
		Args:    cobra.NoArgs,
		RunE:    a.action(func(ctx context.Context, _ []string) error { return a.pki(ctx, opts) }),
	}
	a.addWorkspaceFlags(cmd)
	addInventoryFlags(cmd, &opts.Site)
	cmd.Flags().StringVar(&a.publishing.Out, "out", "", "write them to `DIR` (default: pki)")
	cmd.Flags().BoolVar(&opts.NewCluster, "new-cluster", false, "let known masters get other authorities")
	return cmd
}

func (a *app) pki(ctx context.Context, opts pipeline.PKIOptions) (err error) {
	if opts.Options, err = a.openPipeline(ctx, changing, nil); err != nil {
		return err
	}
	opts.Dir = cmp.Or(a.abs(a.publishing.Out), opts.Workspace.Path("pki"))
	if hidesSources(opts.Workspace, opts.Dir) {
		return problem.Usage("%s holds the workspace's own files, and git must ignore all that is beside the keys", opts.Dir).
			Hint("give the keys a folder of their own with --out")
	}
	result, err := pipeline.WritePKI(ctx, opts)
	if err != nil {
		return err
	}
	return a.result(result, func() { a.printPKI(result, opts) })
}

func (a *app) printPKI(result pipeline.PKIResult, opts pipeline.PKIOptions) {
	a.printf("Wrote %s to %s, and kept %d. Keep that folder private.\n", count(len(result.Written), "file"), a.shorten(opts.Dir), len(result.Kept))
	if len(result.NewKeys) > 0 {
		a.printf("Made new authorities, which no running cluster trusts: %s.\n", strings.Join(result.NewKeys, ", "))
	}
	if result.Listed {
		a.printf("Commit %s, which lists this cluster's authorities.\n", a.shorten(opts.Workspace.Path(workspace.ClustersName)))
	}
	if result.HostEndpoint == result.Endpoint {
		a.printf("The endpoint is %s\n", result.Endpoint)
		return
	}
	a.printf("Each host reaches the API servers through its own balancer, at %s\n", result.HostEndpoint)
	a.printf("admin.kubeconfig names %s, and has a context for each master.\n", result.Endpoint)
}

// hidesSources reports whether dir is, or lies above, the workspace or one of its components.
func hidesSources(w *workspace.Workspace, dir string) bool {
	dir = resolved(dir)
	return paths.Within(dir, w.Root) || slices.ContainsFunc(w.All(), func(c *workspace.Component) bool { return paths.Within(dir, resolved(c.Dir)) })
}

func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return filepath.Clean(path)
}
