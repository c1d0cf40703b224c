package rules

import (
	"net"
	"strings"

	"github.com/caasrel/caasrel/internal/jinja"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

func unknown(text string) bool { return strings.Contains(text, jinja.Unknown) }

// commandLine adds what the rules ask of a command's flags.
type commandLine struct{ deploy.CommandLine }

// lineOf reads a command. etcd also takes --a-b from ETCD_A_B, where no flag sets it.
func lineOf(c deploy.Command) commandLine {
	line := c.CommandLine()
	line.Partial = line.Partial || c.Partial
	var inherited []deploy.Flag
	for _, variable := range c.Env {
		name, value, _ := strings.Cut(variable.Text, "=")
		if name, ok := strings.CutPrefix(name, "ETCD_"); ok && line.Subcommand == "" {
			name = strings.ReplaceAll(strings.ToLower(name), "_", "-")
			inherited = append(inherited, deploy.NewFlag(name, value, variable.Pos))
		}
	}
	line.Flags = append(inherited, line.Flags...)
	return commandLine{line}
}

// given returns those of names that are set and not switched off, with their dashes.
func (l commandLine) given(names ...string) []string {
	var set []string
	for _, name := range names {
		f, ok := l.Get(name)
		if ok && f.Value != "false" && (f.Value != "" || strings.HasSuffix(name, "auto-tls")) {
			set = append(set, "--"+name)
		}
	}
	return set
}

// endpoint is a URL in parts, any of which may be empty or unknown.
type endpoint struct{ scheme, host, port string }

// endpoints reads a list of URLs. Only the API server adds up a repeated flag.
func (l commandLine) endpoints(name string) []endpoint {
	var list []endpoint
	for _, f := range l.Flags {
		if f.Key != name {
			continue
		}
		if name != "etcd-servers" {
			list = nil
		}
		for url := range strings.SplitSeq(f.Value, ",") {
			url = strings.Trim(url, ` "'`)
			if url != "" {
				list = append(list, parseEndpoint(url))
			}
		}
	}
	return list
}

// parseEndpoint does without net/url, which refuses unknown parts.
func parseEndpoint(url string) endpoint {
	var e endpoint
	if scheme, rest, ok := strings.Cut(url, "://"); ok {
		e.scheme = strings.ToLower(scheme)
		url = rest
	}
	url, _, _ = strings.Cut(url, "/")
	var err error
	if e.host, e.port, err = net.SplitHostPort(url); err != nil {
		e.host = strings.Trim(url, "[]")
	}
	return e
}

func (e endpoint) loopback() bool {
	return strings.EqualFold(e.host, "localhost") || net.ParseIP(e.host).IsLoopback()
}
