package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

// link is a flag that holds URLs, and the flags that put TLS on them.
type link struct {
	urls string
	tls  []string
	// listens is set for a server, which may offer plain URLs beside TLS ones.
	listens     bool
	consequence string
}

var apiServerLink = link{
	urls: "etcd-servers", tls: []string{"etcd-cafile", "etcd-certfile", "etcd-keyfile"},
	consequence: "the API server cannot reach etcd, and exits soon after it starts",
}

func linksOf(program string, line commandLine) []link {
	_, configured := line.Get("config-file")
	switch {
	case program == "kube-apiserver":
		return []link{apiServerLink}
	case program != "etcd" || configured:
		return nil
	case line.Subcommand == grpcProxy:
		return []link{{"endpoints", []string{"cacert", "cert", "key"}, false, "the proxy cannot reach the etcd members"}}
	}
	return []link{
		{"listen-client-urls", []string{"cert-file", "key-file", "auto-tls"}, true, "etcd does not serve its clients over TLS"},
		{"listen-peer-urls", []string{"peer-cert-file", "peer-key-file", "peer-auto-tls"}, true, "etcd does not serve its peers over TLS"},
	}
}

// fault returns the disagreement between the URLs and the TLS flags, if there is
// one. sure is false if something unknown could hide one.
func (k link) fault(line commandLine) (message, fix string, sure bool) {
	var plain, secure, hidden bool
	for _, e := range line.endpoints(k.urls) {
		plain = plain || e.scheme == "http"
		secure = secure || e.scheme == "https"
		hidden = hidden || unknown(e.scheme) || e.scheme == "" && unknown(e.host)
	}
	tls := line.given(k.tls...)
	mixed := k.listens && (secure || hidden)
	switch {
	case len(tls) > 0 && plain && !mixed:
		return fmt.Sprintf("--%s uses http://, but TLS is set up by %s", k.urls, listed(tls)),
			fmt.Sprintf("use https:// in --%s, or drop the TLS flags", k.urls), true
	case len(tls) == 0 && secure && !line.Partial:
		return fmt.Sprintf("--%s uses https://, but no TLS flag is set", k.urls),
			fmt.Sprintf("set --%s and the flags that go with it, or use http://", k.tls[0]), true
	}
	return "", "", !hidden && (len(tls) > 0 || !line.Partial)
}

func etcdTLS(p *pass) {
	for _, c := range p.View.Commands {
		p.judgeTLS(c)
	}
}

func (p *pass) judgeTLS(c deploy.Command) {
	line := lineOf(c)
	if _, configured := line.Get("config-file"); c.Program == "etcd" && !configured {
		p.advertised(c.Host, line, "advertise-client-urls", "listen-client-urls", "clients")
		p.advertised(c.Host, line, "initial-advertise-peer-urls", "listen-peer-urls", "peers")
		p.advertised(c.Host, line, "initial-cluster", "listen-peer-urls", "peers")
	}
	for _, k := range linksOf(c.Program, line) {
		urls, ok := line.Get(k.urls)
		if !ok {
			continue
		}
		switch message, fix, sure := k.fault(line); {
		case message != "":
			p.add(urls.Pos, []string{c.Host}, Finding{Message: message, Consequence: k.consequence, Fix: fix})
		case !sure:
			p.skip(urls.Pos, "the scheme or TLS flags of --%s are known only at deploy time", k.urls)
		}
	}
}

// advertised compares the URLs that a member gives out with those that it listens on.
// A port that it does not listen on may be a proxy's, with a scheme of its own.
func (p *pass) advertised(host string, line commandLine, name, listen, callers string) {
	urls, _ := line.Get(name)
	listeners := line.endpoints(listen)
	wrong := func(e endpoint) bool {
		other := otherScheme(e.scheme)
		on := func(scheme string) bool {
			return slices.ContainsFunc(listeners, func(l endpoint) bool { return l.port == e.port && (l.scheme == scheme || unknown(l.scheme)) })
		}
		return other != "" && !unknown(e.port) && on(other) && !on(e.scheme)
	}
	own := line.endpoints(name)
	if name == "initial-cluster" {
		own = ownPeerURLs(line, urls.Value)
	}
	if i := slices.IndexFunc(own, wrong); i >= 0 {
		p.add(urls.Pos, []string{host}, Finding{
			Message:     fmt.Sprintf("--%s uses %s:// on port %s, but --%s does not", name, own[i].scheme, own[i].port, listen),
			Consequence: "etcd's " + callers + " cannot reach this member", Fix: "use the same scheme in both flags",
		})
	}
}

// otherScheme swaps http and https. It returns "" for any other scheme.
func otherScheme(scheme string) string {
	switch scheme {
	case "http":
		return "https"
	case "https":
		return "http"
	}
	return ""
}

// ownPeerURLs picks a member's own entries from --initial-cluster. Where its name
// does not tell, any entry will do, provided that they all have one scheme and port.
func ownPeerURLs(line commandLine, cluster string) []endpoint {
	self, _ := line.Get("name")
	var own, all []endpoint
	for entry := range strings.SplitSeq(cluster, ",") {
		name, url, _ := strings.Cut(entry, "=")
		all = append(all, parseEndpoint(url))
		if name == self.Value {
			own = append(own, parseEndpoint(url))
		}
	}
	if own == nil && !slices.ContainsFunc(all, func(e endpoint) bool { return e.scheme != all[0].scheme || e.port != all[0].port }) {
		return all
	}
	return own
}
