package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

// etcdPorts are the ports on which etcd takes clients.
type etcdPorts struct {
	server, plainProxy, tlsProxy []string
	// unseenProxy is the port of a proxy that the roles run, but whose flags are not in the view.
	unseenProxy string
}

// etcdPortsOf takes what etcd is told to do before what the variables say.
func etcdPortsOf(v deploy.View) etcdPorts {
	var ports etcdPorts
	for _, c := range v.Commands {
		if c.Program != "etcd" {
			continue
		}
		line := lineOf(c)
		isProxy := line.Subcommand != "" || line.Value("proxy") == "on"
		for _, e := range slices.Concat(line.endpoints("listen-client-urls"), line.endpoints("listen-addr")) {
			switch {
			case line.listensWithTLS() || isProxy && e.scheme == "https":
				ports.tlsProxy = append(ports.tlsProxy, e.port)
			case line.Subcommand == grpcProxy && line.Partial:
				ports.unseenProxy = e.port
			case isProxy || e.scheme == "http" && !e.loopback():
				// A member's plain port serves an API server without TLS just as a proxy does.
				ports.plainProxy = append(ports.plainProxy, e.port)
			default:
				ports.server = append(ports.server, e.port)
			}
		}
	}
	if v.EtcdMode == "proxy" && len(ports.plainProxy)+len(ports.tlsProxy) == 0 {
		ports.unseenProxy = cmp.Or(ports.unseenProxy, v.ProxyPort)
	}
	ports.server = knownPorts(ports.server, v.EtcdPort)
	if len(ports.tlsProxy) == 0 {
		ports.plainProxy = knownPorts(ports.plainProxy, v.ProxyPort)
	}
	return ports
}

func knownPorts(ports []string, otherwise string) []string {
	if ports = slices.DeleteFunc(ports, unknown); len(ports) == 0 {
		ports = []string{otherwise}
	}
	return distinct(slices.DeleteFunc(ports, unknown))
}

// fault says what is wrong with a client's port, to follow "use". sure is false if it cannot be judged.
func (p etcdPorts) fault(port string, secure bool) (rest, fix string, sure bool) {
	owner, want := "proxy", p.plainProxy
	if secure {
		owner, want = "server", p.server
	}
	switch {
	case unknown(port):
		return "", "", false
	case slices.Contains(want, port), secure && slices.Contains(p.tlsProxy, port):
		return "", "", true
	case !secure && len(p.tlsProxy) > 0 && len(want) == 0:
		return "http://, which the etcd proxy does not take,", "use https://, and set --etcd-cafile, --etcd-certfile and --etcd-keyfile", true
	case len(want) == 0, slices.ContainsFunc(want, unknown), secure && slices.ContainsFunc(p.tlsProxy, unknown), port != "" && port == p.unseenProxy:
		return "", "", false
	}
	wanted := fmt.Sprintf("the etcd %s's %s", owner, want[0])
	if secure && len(p.tlsProxy) > 0 {
		wanted += " or its proxy's " + p.tlsProxy[0]
	}
	return fmt.Sprintf("port %s, not %s,", cmp.Or(port, "none"), wanted),
		"use port " + want[0] + ", or change the scheme and TLS flags to the other mode's", true
}
