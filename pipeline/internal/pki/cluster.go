// Package pki writes a cluster's certificates, keys and kubeconfigs, under the
// names that the stock roles copy to each host.
package pki

import (
	"net"
	"net/netip"
	"regexp"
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
}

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
		return problem.New("%q cannot be the control-plane endpoint", c.server()).Hint("correct loadBalancer.host and loadBalancer.listenPort")
	case !word().MatchString(c.Domain):
		return problem.New("%q cannot be the cluster's domain", c.Domain).Hint("set cluster.domain to a name such as cluster.local")
	}
	return nil
}

func (c Cluster) server() string {
	return "https://" + net.JoinHostPort(c.EndpointHost, strconv.Itoa(c.EndpointPort))
}

// apiNames are the names by which clients reach any of the API servers.
func (c Cluster) apiNames() ([]string, error) {
	names := []string{c.EndpointHost, "kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc." + c.Domain}
	for cidr := range strings.SplitSeq(c.ServiceCIDR, ",") {
		prefix, err := netip.ParsePrefix(strings.TrimSpace(cidr))
		if err != nil || prefix.IsSingleIP() {
			return nil, problem.New("%q is not a range of service addresses", c.ServiceCIDR).Hint("set cluster.serviceCIDR to a range such as 10.96.0.0/12")
		}
		names = append(names, prefix.Masked().Addr().Next().String())
	}
	return names, nil
}
