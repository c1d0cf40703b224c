package rules

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

// endpointFault reads "HOSTS verb rest", so that the hosts that share it share a sentence.
type endpointFault struct {
	at                           problem.Pos
	verb, rest, consequence, fix string
}

func etcdEndpoints(p *pass) {
	v := p.View
	var faults []endpointFault
	hosts := map[endpointFault][]string{}
	ports := etcdPortsOf(v)
	for _, c := range v.Commands {
		if c.Program != "kube-apiserver" {
			continue
		}
		for _, f := range p.endpointFaults(c, v.Masters, ports) {
			if hosts[f] == nil {
				faults = append(faults, f)
			}
			hosts[f] = append(hosts[f], c.Host)
		}
	}
	for _, f := range faults {
		names := distinct(hosts[f])
		verb := f.verb
		if len(names) < 2 {
			verb += "s"
		}
		p.add(f.at, names, Finding{
			Consequence: f.consequence, Fix: f.fix,
			Message: fmt.Sprintf("%s %s %s in --etcd-servers", cmp.Or(listed(names), "the API server"), verb, f.rest),
		})
	}
}

func (p *pass) endpointFaults(c deploy.Command, masters []deploy.Master, ports etcdPorts) []endpointFault {
	line := lineOf(c)
	servers, _ := line.Get("etcd-servers")
	list := line.endpoints("etcd-servers")
	if !slices.ContainsFunc(list, func(e endpoint) bool { return !e.loopback() }) {
		return nil
	}
	if p.sharedAddresses(servers.Pos, list, masters) {
		return nil
	}
	// members names the master behind each endpoint, or holds "".
	members := make([]string, len(list))
	complete := len(masters) > 0
	ours := false
	for i, e := range list {
		members[i] = masterAt(e, c.Host, masters)
		ours = ours || members[i] != "" && !e.loopback()
		complete = complete && !unknown(e.host) && !hidesEndpoints(e)
	}
	if slices.Contains(members, "") && slices.ContainsFunc(masters, func(m deploy.Master) bool { return m.Address == "" || unknown(m.Address) }) {
		complete = false
	}
	if !complete {
		p.skip(servers.Pos, "the members in --etcd-servers are known only at deploy time")
	}
	if !ours {
		return nil
	}
	faults := memberFaults(servers.Pos, c.Host, members, masters, complete)
	if message, _, sure := apiServerLink.fault(line); message != "" || !sure {
		return faults
	}
	secure := len(line.given(apiServerLink.tls...)) > 0 || list[0].scheme != "http"
	for i, e := range list {
		if members[i] == "" {
			continue
		}
		switch rest, fix, sure := ports.fault(e.port, secure); {
		case rest != "":
			faults = append(faults, endpointFault{servers.Pos, "use", rest, "the API server cannot reach etcd there", fix})
		case !sure:
			p.skip(servers.Pos, "the port of etcd or its proxy is known only at deploy time")
		}
	}
	return faults
}

// sharedAddresses reports each endpoint that is the address of several masters. Nothing
// can then be said of which members are listed.
func (p *pass) sharedAddresses(at problem.Pos, list []endpoint, masters []deploy.Master) (found bool) {
	for _, e := range list {
		var names []string
		for _, m := range masters {
			if !e.loopback() && masterAt(e, "", []deploy.Master{m}) != "" {
				names = append(names, m.Name)
			}
		}
		if len(names) > 1 {
			found = true
			p.add(at, names, Finding{
				Message:     fmt.Sprintf("%s have the same address, %s", listed(names), e.host),
				Consequence: "the API server reaches only one of their etcd members", Fix: "give each master its own address in the inventory",
			})
		}
	}
	return found
}

// hidesEndpoints reports whether unknown text follows a known port, as an unknown loop leaves it.
func hidesEndpoints(e endpoint) bool { return unknown(e.port) && !strings.HasPrefix(e.port, "<") }

func memberFaults(at problem.Pos, host string, members []string, masters []deploy.Master, complete bool) []endpointFault {
	count := map[string]int{}
	for _, m := range members {
		count[m]++
	}
	var missing, repeated []string
	for _, m := range masters {
		if count[m.Name] == 0 && complete {
			missing = append(missing, m.Name)
		} else if count[m.Name] > 1 {
			repeated = append(repeated, m.Name)
		}
	}
	var faults []endpointFault
	if missing != nil {
		faults = append(faults, endpointFault{
			at, "lack", listed(missing), "the API server can lose etcd while a member is still up",
			"list every master; to leave out the host itself use reject('equalto', ...), as 'search' also matches longer names",
		})
	}
	if repeated != nil {
		faults = append(faults, endpointFault{at, "repeat", listed(repeated), "a repeated member gets more than its share of requests", "list each master once"})
	}
	if host != "" && count[host] > 0 && members[0] != host && (complete || members[0] != "") {
		faults = append(faults, endpointFault{
			at, "put", "another etcd member before the local one",
			"the API server starts by depending on another host", "list the host's own member first",
		})
	}
	return faults
}

// masterAt names the master that host reaches at e, or returns "".
func masterAt(e endpoint, host string, masters []deploy.Master) string {
	if e.loopback() {
		return host
	}
	if e.host == "" || unknown(e.host) {
		return ""
	}
	ip := net.ParseIP(e.host)
	for _, m := range masters {
		if strings.EqualFold(e.host, m.Name) || strings.EqualFold(e.host, m.Address) || ip != nil && ip.Equal(net.ParseIP(m.Address)) {
			return m.Name
		}
	}
	return ""
}
