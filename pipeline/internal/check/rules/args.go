package rules

import (
	"net"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/jinja"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

func unknown(text string) bool { return strings.Contains(text, jinja.Unknown) }

type flag struct {
	name, value string
	pos         problem.Pos
}

// commandLine is a command's arguments as its program reads them.
type commandLine struct {
	// subcommand is the words before the first flag, such as "grpc-proxy start".
	subcommand string
	flags      []flag
	// partial is set if an unknown argument may hide more flags.
	partial bool
}

// lineOf reads a command. etcd also takes --a-b from ETCD_A_B, where no flag sets it.
func lineOf(c deploy.Command) commandLine {
	line := parseArgs(c.Args)
	line.partial = line.partial || c.Partial
	var inherited []flag
	for _, variable := range c.Env {
		name, value, _ := strings.Cut(variable.Text, "=")
		if name, ok := strings.CutPrefix(name, "ETCD_"); ok && line.subcommand == "" {
			inherited = append(inherited, flag{strings.ReplaceAll(strings.ToLower(name), "_", "-"), value, variable.Pos})
		}
	}
	line.flags = append(inherited, line.flags...)
	return line
}

func parseArgs(args []deploy.Arg) commandLine {
	var line commandLine
	wantsValue := false
	for _, a := range args {
		text := strings.TrimSpace(a.Text)
		if text == "--" {
			break
		}
		name, value, joined := strings.Cut(strings.TrimLeft(text, "-"), "=")
		dashed := strings.HasPrefix(text, "-") && name != "" && (name[0] < '0' || name[0] > '9')
		switch {
		case dashed && !unknown(name):
			line.flags = append(line.flags, flag{name, value, a.Pos})
			wantsValue = !joined
			continue
		case dashed || strings.HasPrefix(text, jinja.Unknown):
			line.partial = true
		case len(line.flags) == 0:
			line.subcommand = strings.TrimSpace(line.subcommand + " " + text)
		}
		if wantsValue && !dashed {
			line.flags[len(line.flags)-1].value = text
		}
		wantsValue = false
	}
	return line
}

// get returns the last flag of that name.
func (l commandLine) get(name string) (flag, bool) {
	for _, f := range slices.Backward(l.flags) {
		if f.name == name {
			return f, true
		}
	}
	return flag{}, false
}

// given returns those of names that are set and not switched off, with their dashes.
func (l commandLine) given(names ...string) []string {
	var set []string
	for _, name := range names {
		f, ok := l.get(name)
		if ok && f.value != "false" && (f.value != "" || strings.HasSuffix(name, "auto-tls")) {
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
	for _, f := range l.flags {
		if f.name != name {
			continue
		}
		if name != "etcd-servers" {
			list = nil
		}
		for url := range strings.SplitSeq(f.value, ",") {
			if url = strings.Trim(url, ` "'`); url != "" {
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
		e.scheme, url = strings.ToLower(scheme), rest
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
