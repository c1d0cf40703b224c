package rules

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/yamlfile"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

// serviceAddress is an address that must lie in the service range.
type serviceAddress struct {
	text  string
	at    problem.Pos
	hosts []string
	// service is the Service that claims it, or "" for the kubelet's DNS address.
	service string
}

func (p *pass) serviceAddresses() (all []serviceAddress) {
	for _, c := range p.View.Commands {
		if f, ok := lineOf(c).Get("cluster-dns"); ok && c.Program == "kubelet" {
			for text := range strings.SplitSeq(f.Value, ",") {
				all = append(all, serviceAddress{strings.Trim(text, ` "'`), f.Pos, []string{c.Host}, ""})
			}
		}
	}
	for _, m := range p.manifests() {
		for _, o := range m.objects {
			switch yamlfile.Text(o, "kind") {
			case "KubeletConfiguration":
				for _, n := range yamlfile.Items(yamlfile.Get(o, "clusterDNS")) {
					all = append(all, serviceAddress{n.Value, position(m.Manifest, n.Line, "clusterDNS"), m.Hosts, ""})
				}
			case "Service":
				name := "the Service " + yamlfile.Text(o, "metadata", "name")
				nodes := slices.Concat(yamlfile.Items(yamlfile.Get(o, "spec", "clusterIPs")), []*yaml.Node{yamlfile.Get(o, "spec", "clusterIP")})
				for _, n := range nodes {
					if !yamlfile.IsNull(n) && n.Value != "None" {
						all = append(all, serviceAddress{n.Value, position(m.Manifest, n.Line, "clusterIP"), m.Hosts, name})
					}
				}
			}
		}
	}
	return all
}

// judgeServiceAddresses takes each host's service ranges.
func (p *pass) judgeServiceAddresses(services map[string][]addressRange) {
	for _, a := range p.serviceAddresses() {
		if !p.settled(a.text) {
			continue
		}
		for _, host := range a.hosts {
			if f, faulty := p.serviceAddressFault(a, services[host]); faulty {
				p.add(a.at, []string{host}, f)
			}
		}
	}
}

func (p *pass) serviceAddressFault(a serviceAddress, ranges []addressRange) (f Finding, faulty bool) {
	isDNS := a.service == ""
	what := fmt.Sprintf("the address %s of %s", a.text, a.service)
	f.Consequence = "the API server refuses the Service"
	if isDNS {
		what = "the DNS address " + a.text
		f.Consequence = "pods cannot look up services"
	}
	f.Fix = "choose a free address in the service range; the stock roles take it from cluster.dnsAddress"
	address, err := netip.ParseAddr(a.text)
	// A cache on each node serves DNS from outside the range.
	onNode := address.IsLinkLocalUnicast() || slices.ContainsFunc(p.View.Masters, func(m deploy.Master) bool { return m.Address == a.text })
	i := slices.IndexFunc(ranges, func(r addressRange) bool { return r.Contains(address) })
	switch {
	case err != nil:
		f.Message = what + " is no IP address"
	case len(ranges) == 0 || isDNS && onNode:
		return f, false
	case i < 0:
		var names []string
		for _, r := range ranges {
			names = append(names, r.String())
		}
		// A site may run its own DNS server elsewhere.
		f.Severity = warningUnless(!isDNS)
		f.Message = what + " is outside the service range " + strings.Join(names, ",")
	case address == ranges[i].Addr():
		f.Message = what + " is the service range's own network address"
	case address == ranges[0].Addr().Next() && a.service != "the Service kubernetes":
		f.Message = what + " is taken by the API server's own Service"
	default:
		return f, false
	}
	return f, true
}
