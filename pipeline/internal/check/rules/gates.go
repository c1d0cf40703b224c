package rules

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/internal/yamlfile"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

// stopAfterGates is a flag that ends a program after it has read its gates, and before it
// serves or dials anything. --help ends them all too early, and so does --version for these two.
func stopAfterGates(program string) string {
	switch program {
	case "kubelet":
		return "--config=/dev/null/none"
	case "kube-proxy":
		return "--write-config-to=written.yaml"
	}
	return "--version"
}

// gateVerdict is a program's answer to one gate's setting.
type gateVerdict struct {
	unrecognized, locked bool
	err                  error
}

// judgeGates asks the program about each gate that its help leaves out. Stable gates are
// among those, and a removed gate's name often stays in the binary.
func (p *pass) judgeGates(m *manual, host string, line deploy.CommandLine, f deploy.Flag) {
	for pair := range strings.SplitSeq(f.Value, ",") {
		gate, value, _ := strings.Cut(strings.Trim(pair, ` "'`), "=")
		gate = strings.TrimSpace(gate)
		name := gate[strings.LastIndex(gate, ":")+1:]
		switch {
		case name == "" || slices.Contains(m.gates, name):
			continue
		case unknown(gate) || strings.Contains(gate, "$"):
			p.skip(f.Pos, "%s's feature gates are known only at deploy time", m.program)
			continue
		}
		on, unreadable := strconv.ParseBool(strings.TrimSpace(value))
		switch v := m.tryGate(p.ctx, line, gate, on); {
		case v.unrecognized:
			p.add(f.Pos, []string{host}, m.finding("feature gate", "", name, m.gates))
		case v.locked && unreadable == nil:
			p.add(f.Pos, []string{host}, Finding{
				Message:     fmt.Sprintf("%s has the feature gate %s locked to %t", m.program, name, !on),
				Consequence: m.program + " exits as it starts", Fix: "remove it",
			})
		case v.err != nil:
			p.skip(f.Pos, "%s could not be asked about the feature gate %s: %v", m.program, name, v.err)
		case !m.tryGate(p.ctx, line, "NoSuchFeatureGate", true).unrecognized:
			p.skip(f.Pos, "%s gives no verdict on the feature gate %s", m.program, name)
		}
	}
}

// tryGate asks about one gate at a time, since most programs name only the first that is wrong.
func (m *manual) tryGate(ctx context.Context, line deploy.CommandLine, gate string, on bool) gateVerdict {
	args := []string{fmt.Sprintf("--feature-gates=%s=%t", gate, on), stopAfterGates(m.program)}
	emulated, ok := line.Get("emulated-version")
	if unknown(emulated.Value) {
		return gateVerdict{err: errors.New("--emulated-version is known only at deploy time")}
	}
	if ok {
		args = append(args, "--emulated-version="+emulated.Value)
	}
	key := strings.Join(args, " ")
	v, ok := m.triedGates[key]
	if !ok {
		out, err := m.subject.Accepts(ctx, m.program, args...)
		v = gateVerdict{
			unrecognized: strings.Contains(out, "unrecognized feature gate"),
			locked:       strings.Contains(out, "feature is locked to"),
			err:          err,
		}
		m.triedGates[key] = v
	}
	return v
}

// configuredGates words the featureGates of a configuration file as its program's flags.
func configuredGates(m deploy.Manifest, objects []*yaml.Node) (commands []deploy.Command) {
	for _, o := range objects {
		var c deploy.Command
		switch yamlfile.Text(o, "kind") {
		case "KubeletConfiguration":
			c.Program = "kubelet"
		case "KubeProxyConfiguration":
			c.Program = "kube-proxy"
		default:
			continue
		}
		for _, p := range yamlfile.Pairs(yamlfile.Get(o, "featureGates")) {
			c.Args = append(c.Args, deploy.Arg{Text: "--feature-gates=" + p.Key.Value + "=" + p.Value.Value, Pos: position(m, p.Key.Line, p.Key.Value, "featureGates")})
		}
		for _, host := range m.Hosts {
			c.Host = host
			commands = append(commands, c)
		}
	}
	return commands
}
