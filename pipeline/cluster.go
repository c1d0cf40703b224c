package pipeline

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/caasrel/caasrel/internal/pki"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

// Cluster reads from the roles and the inventory what certificates must name.
func (s *Shipped) Cluster(site deploy.Site) (c pki.Cluster, err error) {
	masters := site.Hosts(deploy.MasterGroup)
	if len(masters) == 0 {
		return c, problem.New("the inventory has no host in the group %s", deploy.MasterGroup).Hint("put the control plane's hosts in it")
	}
	role := append(s.MainRoles(""), nil)[0]
	for _, name := range site.Hosts("all") {
		h, err := s.On(site, name, role, false)
		if err != nil {
			return c, err
		}
		position := slices.Index(masters, name)
		host := pki.Host{Name: name, Address: cmp.Or(h.Address(), name), Index: cmp.Or(h.Text("nodeindex"), strconv.Itoa(position+1)), Master: position >= 0}
		if c.Hosts = append(c.Hosts, host); position == 0 {
			c.EndpointHost, c.Domain = cmp.Or(h.Text("control_plane_host"), host.Address), cmp.Or(h.Text("cluster_domain"), "cluster.local")
			c.ServiceCIDR = cmp.Or(h.Text("cluster_service_cidr"), "10.96.0.0/12")
			apiPort := cmp.Or(h.Text("apiserver_port"), "6443")
			if c.APIPort, err = strconv.Atoi(apiPort); err == nil {
				c.EndpointPort, err = strconv.Atoi(cmp.Or(h.Text("control_plane_port"), apiPort))
			}
			if err != nil {
				return c, problem.New("a port of the control plane is no number: %w", err).Hint("check loadBalancer.listenPort and destinationPort")
			}
		}
	}
	return c, nil
}
