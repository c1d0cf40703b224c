package pipeline

import (
	"context"
	"regexp"
	"slices"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/pki"
	"github.com/caasrel/caasrel/pipeline/internal/render"
	"github.com/caasrel/caasrel/pipeline/internal/render/ansible"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
	"github.com/caasrel/caasrel/releases/keys"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Site says where a release is deployed, as Ansible's flags do.
type Site struct {
	// Inventories are files, folders or programs. With none, three example masters stand in.
	Inventories []string
	// ExtraVars are each NAME=VALUE, YAML, JSON or @FILE.
	ExtraVars []string
	// VaultPasswordFiles hold or print passwords of Ansible Vault. The one that Ansible's settings name is tried too.
	VaultPasswordFiles []string
}

var signingSecret = regexp.MustCompile(`^(` + keys.CosignPassword + `|` + keys.RPMPassword + `)=|(COSIGN|SIGSTORE|PGP) PRIVATE KEY`)

func (s Site) load(ctx context.Context, env []string) (site deploy.Site, err error) {
	// A site's programs need their cloud's credentials, but never the signing keys.
	env = slices.DeleteFunc(slices.Clone(env), signingSecret.MatchString)
	site.Vault = ansible.NewVault(ctx, s.VaultPasswordFiles, env)
	site.Extra, err = ansible.ParseExtra(s.ExtraVars, site.Vault)
	if err == nil && len(s.Inventories) > 0 {
		site.Inventory, err = ansible.LoadInventory(ctx, s.Inventories, env, site.Vault)
	}
	return site, err
}

// PKIOptions say for which hosts certificates are written, and where.
type PKIOptions struct {
	Options
	Site
	Dir string
	// NewCluster lets masters get other authorities than those that the workspace lists for them.
	NewCluster bool
}

// PKIResult lists the files that were written, and those that were kept.
type PKIResult struct {
	pki.Result
	// Endpoint is the URL of the control plane. HostEndpoint differs from it where each host has its own balancer.
	Endpoint     string `json:"-"`
	HostEndpoint string `json:"-"`
}

// WritePKI brings a cluster's certificates and kubeconfigs up to date, and lists its authorities in the workspace.
func WritePKI(ctx context.Context, opts PKIOptions) (PKIResult, error) {
	if len(opts.Inventories) == 0 {
		return PKIResult{}, problem.Usage("pki needs the cluster's hosts").Hint("pass -i INVENTORY")
	}
	site, err := opts.load(ctx, opts.Env)
	if err != nil {
		return PKIResult{}, err
	}
	if _, err := opts.Workspace.Select(nil); err != nil {
		return PKIResult{}, err
	}
	text, err := render.Workspace(opts.Workspace, nil)
	if err != nil {
		return PKIResult{}, err
	}
	tree, err := text.Tree()
	if err != nil {
		return PKIResult{}, err
	}
	vault := site.Vault
	cluster, err := render.Cluster(tree, site)
	if err != nil {
		return PKIResult{}, vault.MaskError(err)
	}
	clusters := pki.Clusters{
		Path:      opts.Workspace.Path(workspace.ClustersName),
		AcceptNew: opts.NewCluster,
		// An address may be built from a decrypted part that is too short to be recognised.
		HidesAddresses: vault.IsUsed(),
	}
	result, err := clusters.Write(ctx, opts.Dir, cluster)
	return PKIResult{result, vault.Mask(cluster.Endpoint()), vault.Mask(cluster.HostEndpoint())}, vault.MaskError(err)
}
