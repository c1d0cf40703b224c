package rules

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

// unexpanded reports whether something may still fill in part of a value on the host.
func unexpanded(value string) bool { return unknown(value) || strings.ContainsAny(value, "$%{_") }

func badAddresses(p *pass) {
	for _, c := range p.View.Commands {
		p.judgeAddresses(c)
	}
}

func (p *pass) judgeAddresses(c deploy.Command) {
	if c.Program == "etcd" {
		return
	}
	line := lineOf(c)
	for _, name := range []string{"advertise-address", "bind-address"} {
		f, _ := line.Get(name)
		value := strings.Trim(f.Value, ` "'`)
		// A real inventory may name its hosts by their addresses.
		madeUp := p.View.Example && slices.ContainsFunc(p.View.Masters, func(m deploy.Master) bool { return m.Name == value })
		if value == "" || unexpanded(value) || madeUp || net.ParseIP(value) != nil {
			continue
		}
		// With no inventory, the value may be a default that every site replaces.
		p.add(f.Pos, []string{c.Host}, Finding{
			Severity: warningUnless(!p.View.Example), Message: fmt.Sprintf("--%s is %q, which is no IP address", name, value),
			Consequence: c.Program + " exits as it starts", Fix: "give it an IP address, with no port; it does not look up names",
		})
	}
}

func portClashes(p *pass) {
	for _, c := range p.View.Commands {
		p.judgeSecurePort(c)
	}
}

func (p *pass) judgeSecurePort(c deploy.Command) {
	if c.Program != "kube-apiserver" {
		return
	}
	line := lineOf(c)
	port, portSet := line.Get("secure-port")
	bind, bindSet := line.Get("bind-address")
	if _, shared := line.Get("permit-port-sharing"); shared || unknown(port.Value) || line.Partial && (!portSet || !bindSet) {
		return
	}
	everywhere := func(address string) bool {
		return address == "" || address == "*" || net.ParseIP(address).IsUnspecified()
	}
	for _, l := range p.View.Listeners {
		overlap := everywhere(l.Address) || everywhere(bind.Value) || l.Address == bind.Value && !unknown(l.Address)
		if l.Host == c.Host && l.Port == cmp.Or(port.Value, "6443") && overlap {
			p.add(l.Pos, []string{c.Host}, Finding{
				Severity: warningUnless(l.Installed()), Message: "HAProxy binds port " + l.Port + ", the API server's --secure-port on the same host",
				Consequence: "whichever starts second exits",
				Fix:         "give them different ports; the stock roles take them from loadBalancer.listenPort and destinationPort",
			})
		}
	}
}
