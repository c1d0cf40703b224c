package render

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/pki"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

// Cluster reads from the roles and the inventory what certificates must name.
func Cluster(tree *deploy.Tree, site deploy.Site) (pki.Cluster, error) {
	var cluster pki.Cluster
	masters := site.Hosts(deploy.MasterGroup)
	if len(masters) == 0 {
		return cluster, problem.New("the inventory has no host in the group %s", deploy.MasterGroup).Hint("put the control plane's hosts in it")
	}
	var role *deploy.Role
	if roles := tree.MainRoles(""); len(roles) > 0 {
		role = roles[0]
	}
	for _, name := range site.Hosts("all") {
		h, err := tree.On(site, name, role, false)
		if err != nil {
			return cluster, err
		}
		position := slices.Index(masters, name)
		host := pki.Host{Name: name, Address: cmp.Or(h.Address(), name), Master: position >= 0}
		if host.Master {
			host.Index = cmp.Or(h.Text("nodeindex"), strconv.Itoa(position+1))
		}
		cluster.Hosts = append(cluster.Hosts, host)
		if position == 0 {
			err = readControlPlane(&cluster, h, host.Address)
		}
		// A default has stood in for a value that could not be decrypted.
		if err := cmp.Or(h.TakeLocked(), err); err != nil {
			return cluster, err
		}
	}
	return cluster, nil
}

// readControlPlane reads what is the same on all hosts from the first master.
func readControlPlane(cluster *pki.Cluster, h *deploy.Host, address string) (err error) {
	cluster.EndpointHost = cmp.Or(h.Text("control_plane_host"), address)
	cluster.OwnBalancer = h.Text("caas_own_balancer | default(false) | bool") == "True"
	cluster.Domain = cmp.Or(h.Text("cluster_domain"), "cluster.local")
	cluster.ServiceCIDR = cmp.Or(h.Text("cluster_service_cidr"), "10.96.0.0/12")
	apiPort := cmp.Or(h.Text("apiserver_port"), "6443")
	if cluster.APIPort, err = parsePort(apiPort); err != nil {
		return err
	}
	if cluster.BalancerPort, err = parsePort(cmp.Or(h.Text("caas_balancer_port"), "6444")); err != nil {
		return err
	}
	cluster.EndpointPort, err = parsePort(cmp.Or(h.Text("control_plane_port"), apiPort))
	return err
}

func parsePort(text string) (int, error) {
	port, err := strconv.Atoi(text)
	if err != nil {
		return 0, problem.New("a port of the control plane is no number: %w", err).Hint("check loadBalancer.listenPort, destinationPort and caas_balancer_port")
	}
	return port, nil
}
