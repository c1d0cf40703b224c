// Package pki writes a cluster's certificates, keys and kubeconfigs, under the
// names that the stock roles copy to each host.
package pki

import (
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/caasrel/caasrel/internal/problem"
)

// Host is a machine of the cluster. Index is its nodeindex, which only a master needs.
type Host struct {
	Name, Address, Index string
	Master               bool
}

// Cluster is what the certificates must name.
type Cluster struct {
	Hosts                 []Host
	EndpointHost          string
	EndpointPort, APIPort int
	ServiceCIDR, Domain   string
	// OwnBalancer is set if each host reaches the API servers through a balancer on its loopback.
	OwnBalancer  bool
	BalancerPort int
}

const loopback = "127.0.0.1"

// A word is safe both as a file's name and in a certificate.
var word = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,252}$`) })

func isHost(s string) bool { return word().MatchString(s) || net.ParseIP(s) != nil }

func (c Cluster) validate() error {
	seen := map[string]bool{}
	masters := 0
	for _, h := range c.Hosts {
		switch {
		case !isHost(h.Name):
			return problem.New("%q cannot be a host's name", h.Name).Hint("use letters, digits, dots and dashes in the inventory")
		case seen[strings.ToLower(h.Name)]:
			return problem.New("two hosts are named %s, whatever the letter case", h.Name).Hint("rename one in the inventory")
		case !isHost(h.Address):
			return problem.New("host %s has the address %q, which is no IP address or DNS name", h.Name, h.Address).Hint("set its private_ip in the inventory")
		case h.Master && !word().MatchString(h.Index):
			return problem.New("host %s has the nodeindex %q, which cannot be in a file's name", h.Name, h.Index).Hint("set nodeindex to a number, or leave it out")
		}
		seen[strings.ToLower(h.Name)] = true
		if h.Master {
			masters++
		}
	}
	switch {
	case masters == 0:
		return problem.New("the cluster has no master").Hint("put a host in the inventory's group caas_master")
	case !isHost(c.EndpointHost) || c.EndpointPort < 1 || c.EndpointPort > 65535:
		return problem.New("%q cannot be the control-plane endpoint", c.Endpoint()).Hint("correct loadBalancer.host and loadBalancer.listenPort")
	case !word().MatchString(c.Domain):
		return problem.New("%q cannot be the cluster's domain", c.Domain).Hint("set cluster.domain to a name such as cluster.local")
	}
	return nil
}

// Endpoint is the URL at which clients outside the cluster reach the control plane.
func (c Cluster) Endpoint() string { return c.balancerAt(c.EndpointHost) }

// HostEndpoint is the URL at which the cluster's own hosts reach it.
func (c Cluster) HostEndpoint() string {
	if c.OwnBalancer {
		return "https://" + net.JoinHostPort(loopback, strconv.Itoa(c.BalancerPort))
	}
	return c.Endpoint()
}

func (c Cluster) balancerAt(host string) string {
	return "https://" + net.JoinHostPort(host, strconv.Itoa(c.EndpointPort))
}

func (c Cluster) masters() []Host {
	return slices.DeleteFunc(slices.Clone(c.Hosts), func(h Host) bool { return !h.Master })
}

// entrances are the masters at which an administrator may enter, if the endpoint is but one of them.
func (c Cluster) entrances() (entrances []entrance) {
	if !c.OwnBalancer {
		return nil
	}
	for _, h := range c.masters() {
		entrances = append(entrances, entrance{h.Name, c.balancerAt(h.Address)})
	}
	return entrances
}

// apiNames are the names by which clients reach any of the API servers.
func (c Cluster) apiNames() ([]string, error) {
	names := []string{c.EndpointHost, "kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc." + c.Domain}
	if c.OwnBalancer {
		// Any master's balancer may lead to any API server.
		for _, h := range c.masters() {
			names = append(names, h.Address)
		}
	}
	for cidr := range strings.SplitSeq(c.ServiceCIDR, ",") {
		prefix, err := netip.ParsePrefix(strings.TrimSpace(cidr))
		if err != nil || prefix.IsSingleIP() {
			return nil, problem.New("%q is not a range of service addresses", c.ServiceCIDR).Hint("set cluster.serviceCIDR to a range such as 10.96.0.0/12")
		}
		names = append(names, prefix.Masked().Addr().Next().String())
	}
	return names, nil
}
