package smoke

import (
	"cmp"
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

// implied are the programs' default sockets and folders, spelled out so that they move too.
var implied = map[role][]struct{ name, value string }{
	member:    {{"listen-client-urls", "http://localhost:2379"}, {"listen-peer-urls", "http://localhost:2380"}},
	proxy:     {{"listen-addr", "127.0.0.1:23790"}, {"endpoints", "127.0.0.1:2379"}},
	apiServer: {{"bind-address", "0.0.0.0"}, {"advertise-address", "0.0.0.0"}, {"secure-port", "6443"}},
	scheduler: {{"bind-address", "0.0.0.0"}, {"secure-port", "10259"}},
	controllerManager: {
		{"bind-address", "0.0.0.0"}, {"secure-port", "10257"},
		{"flex-volume-plugin-dir", "/usr/libexec/kubernetes/kubelet-plugins/volume/exec"},
	},
}

var (
	// These look like paths or URLs, but are never opened or dialled.
	labels = []string{
		"api-audiences", "cors", "cors-allowed-origins", "etcd-prefix", "namespace", "oidc-groups-prefix",
		"oidc-username-prefix", "resolver-prefix", "service-account-issuer", "service-account-jwks-uri",
	}
	bareAddresses = []string{"address", "advertise-address", "bind-address", "insecure-bind-address"}
	barePorts     = map[string]string{"secure-port": "bind-address", "insecure-port": "insecure-bind-address"}

	// An item of a list: what leads it (NAME= or RESOURCE#), scheme, host, port and path.
	location = regexp.MustCompile(`^([^=#:]*[=#])?(\w+://)?(\[[^\]]*\]|[\w.-]*)(?::(\w+))?(/.*)?$`)
	item     = regexp.MustCompile(`[^,;\s]+`)
	numeric  = regexp.MustCompile(`^\d+$`)
)

// noteWildcards must see every program before any is rewritten.
func (p *ports) noteWildcards(host string, line deploy.CommandLine) {
	for _, f := range line.Flags {
		if !strings.Contains(f.Key, "listen-") {
			continue
		}
		for _, text := range item.FindAllString(f.Value, -1) {
			if m := location.FindStringSubmatch(text); m != nil && isWildcard(strings.Trim(m[3], "[]")) {
				p.wildcard[socket{owner: host, port: m[4]}] = true
			}
		}
	}
}

// rewrite moves a host's flags to loopback, and their paths under root.
func (p *ports) rewrite(host, root string, line deploy.CommandLine) (deploy.CommandLine, error) {
	out := line
	out.Flags = slices.Clone(line.Flags)
	for i, f := range line.Flags {
		var err error
		switch key := f.Key; {
		case f.Value == "" || slices.Contains(labels, key):
		case strings.HasPrefix(key, "discovery"):
			err = problem.New("discovery looks for members beyond this machine")
		case slices.Contains(bareAddresses, key):
			out.Flags[i].Value = loopback
		case barePorts[key] != "" && f.Value != "0":
			out.Flags[i].Value, err = p.port(host, line.Value(barePorts[key]), f.Value)
		default:
			out.Flags[i].Value = item.ReplaceAllStringFunc(f.Value, func(text string) string {
				moved, itemErr := p.move(host, root, key, text)
				err = cmp.Or(err, itemErr)
				return moved
			})
		}
		if err != nil {
			return deploy.CommandLine{}, f.Pos.Errorf("cannot move --%s of %s to loopback: %w", f.Name, host, err).
				Hint("write addresses as SCHEME://HOST:PORT, and paths in full")
		}
	}
	return out, nil
}

// move rewrites one item of a flag's value.
func (p *ports) move(host, root, key, text string) (string, error) {
	isURL := strings.Contains(text, "://")
	switch {
	case text == "/dev/null" || text == "/dev/stdout" || text == "/dev/stderr":
		return text, nil
	case !isURL && strings.HasPrefix(text, "/"):
		return filepath.Join(root, filepath.Clean(text)), nil
	case slices.Contains(strings.Split(text, "/"), ".."):
		return "", problem.New("%s leads out of the host's folder", text)
	}
	m := location.FindStringSubmatch(text)
	if !isURL && (m == nil || !numeric.MatchString(m[4])) {
		if key == "endpoints" || key == "etcd-servers" || strings.HasSuffix(key, "-addr") || strings.HasSuffix(key, "-urls") {
			return "", problem.New("%s has no port", text)
		}
		return text, nil
	}
	if m == nil || !slices.Contains([]string{"", "http://", "https://"}, m[2]) {
		return "", problem.New("it holds a URL that is not plain http or https")
	}
	usual := map[string]string{"http://": "80", "https://": "443"}
	port, err := p.port(host, strings.Trim(m[3], "[]"), cmp.Or(m[4], usual[m[2]]))
	return m[1] + m[2] + net.JoinHostPort(loopback, port) + m[5], err
}
