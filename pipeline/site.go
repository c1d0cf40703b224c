package pipeline

import (
	"context"
	"regexp"
	"slices"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/pipeline/internal/pki"
	"github.com/caasrel/caasrel/pipeline/internal/render"
	"github.com/caasrel/caasrel/pipeline/internal/render/ansible"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
	"github.com/caasrel/caasrel/releases/keys"
)

// Site says where a release is deployed, as Ansible's flags do.
type Site struct {
	// Inventories are files, folders or programs. With none, three example masters stand in.
	Inventories []string
	// ExtraVars are each NAME=VALUE, YAML, JSON or @FILE.
	ExtraVars []string
}

var signingSecret = regexp.MustCompile(`^(` + keys.CosignPassword + `|` + keys.RPMPassword + `)=|(COSIGN|SIGSTORE|PGP) PRIVATE KEY`)

func (s Site) load(ctx context.Context, env []string) (site deploy.Site, err error) {
	if site.Extra, err = ansible.ParseExtra(s.ExtraVars); err != nil {
		return site, err
	}
	if len(s.Inventories) > 0 {
		// An inventory program needs its cloud's credentials, but never the signing keys.
		env = slices.DeleteFunc(slices.Clone(env), signingSecret.MatchString)
		site.Inventory, err = ansible.LoadInventory(ctx, s.Inventories, env)
	}
	for _, path := range ansible.Vaults(site.Inventory, site.Extra) {
		progress.Notef(ctx, "warning: %s is encrypted with Ansible Vault: its variables are left out, so defaults may stand in for them", path)
	}
	return site, err
}

// PKIResult lists the files that were written, and those that were kept.
type PKIResult struct {
	pki.Result
	// Endpoint is the URL of the control plane. HostEndpoint differs from it where each host has its own balancer.
	Endpoint     string `json:"-"`
	HostEndpoint string `json:"-"`
}

// WritePKI brings a cluster's certificates and kubeconfigs in dir up to date.
func WritePKI(ctx context.Context, opts Options, site Site, dir string) (PKIResult, error) {
	if len(site.Inventories) == 0 {
		return PKIResult{}, problem.Usage("pki needs the cluster's hosts").Hint("pass -i INVENTORY")
	}
	hosts, err := site.load(ctx, opts.Env)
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
	cluster, err := render.Cluster(tree, hosts)
	if err != nil {
		return PKIResult{}, err
	}
	result, err := pki.Write(ctx, dir, cluster)
	return PKIResult{result, cluster.Endpoint(), cluster.HostEndpoint()}, err
}
