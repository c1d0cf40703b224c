package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

// closedFlags take only words that their help lists. Each maps to one such word:
// a help text without it has no list.
var closedFlags = map[string]string{
	"enable-admission-plugins":  "NodeRestriction",
	"disable-admission-plugins": "NodeRestriction",
	"authorization-mode":        "Webhook",
	"endpoint-reconciler-type":  "lease",
	"storage-backend":           "etcd3",
	"tls-min-version":           "VersionTLS12",
	"tls-cipher-suites":         "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
	"proxy-mode":                "iptables",
}

// judgedElsewhere are flags whose values have a rule of their own.
var judgedElsewhere = []string{"advertise-address", "bind-address", "feature-gates"}

// refusedValue matches the complaints of pflag and of Go's flag package.
var refusedValue = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`invalid (?:argument|value|boolean value) (".*") for (?:"(?:-\w, )?--|flag -|-)([\w.-]+)(?:" flag)?: (.*)`)
})

func flagValues(p *pass) { p.eachProgram(p.View.Commands, (*pass).programValues) }

func (p *pass) programValues(commands []deploy.Command) {
	manuals := map[string]*manual{}
	for _, c := range commands {
		line := c.CommandLine()
		if len(line.Flags) == 0 {
			continue
		}
		m, asked := manuals[line.Subcommand]
		if !asked {
			m, _ = readManual(p.ctx, p.Subject, c.Program, line.Subcommand) // unknown-flag says why there is none.
			manuals[line.Subcommand] = m
		}
		if m == nil {
			continue
		}
		flags := slices.DeleteFunc(slices.Clone(line.Flags), func(f deploy.Flag) bool {
			return !slices.Contains(m.flags, f.Key) || slices.Contains(judgedElsewhere, f.Key) || !p.settled(f.Value)
		})
		p.parseValues(m, c.Host, flags)
		_, configured := line.Get("config")
		for _, f := range flags {
			last, _ := line.Get(f.Key)
			overridden := last.Value != f.Value && !strings.Contains(m.helpOf(f.Key), f.Key+" strings")
			switch {
			case f.Key == "node-labels" && c.Program == "kubelet":
				p.judgeLabels(c.Host, f)
			case overridden, configured && c.Program == "kube-proxy": // Its file wins over its flags.
			case c.Program != "etcd":
				p.judgeWords(m, c.Host, f)
			}
		}
	}
}

// settled reports whether a value is the very text that the program will get.
func (p *pass) settled(value string) bool {
	madeUp := p.View.Example && slices.ContainsFunc(p.View.Masters, func(m deploy.Master) bool { return strings.Contains(value, m.Name) })
	return value != "" && !madeUp && !unknown(value) && !strings.ContainsAny(value, `$%{"'`) && !strings.Contains(value, "__")
}

// parseValues has the program read its flags, and stop at --help. It names only
// the first bad value, so it is asked again without that one.
func (p *pass) parseValues(m *manual, host string, flags []deploy.Flag) {
	flags = slices.Clone(flags)
	for len(flags) > 0 {
		args := slices.Clone(m.subcommand)
		for _, f := range flags {
			args = append(args, "--"+f.Key+"="+f.Value)
		}
		out, err := p.Accepts(p.ctx, m.program, append(args, "--help")...)
		if err != nil && out == "" {
			p.skip(problem.Pos{}, "%s could not be asked about its flags' values: %v", m.program, err)
		}
		if !strings.Contains(out, "invalid ") {
			return
		}
		match := refusedValue().FindStringSubmatch(out)
		i := slices.IndexFunc(flags, func(f deploy.Flag) bool {
			return match != nil && f.Key == match[2] && strconv.Quote(f.Value) == match[1]
		})
		if i < 0 {
			return
		}
		p.refuse(m.program, host, flags[i], flags[i].Value, "mend the value: "+match[3])
		flags = slices.Delete(flags, i, i+1)
	}
}

func (p *pass) judgeWords(m *manual, host string, f deploy.Flag) {
	sample, closed := closedFlags[f.Key]
	if !closed {
		return
	}
	words := strings.FieldsFunc(m.helpOf(f.Key), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,.:()'"`, r) })
	if !slices.Contains(words, sample) {
		p.skip(f.Pos, "%s's help does not list the values of --%s", m.program, f.Key)
		return
	}
	for word := range strings.SplitSeq(f.Value, ",") {
		if word == "" || slices.Contains(words, word) {
			continue
		}
		fix := fmt.Sprintf("remove it, or use a value that `%s --help` lists", m.program)
		if near := problem.Nearest(word, words); near != "" {
			fix = fmt.Sprintf("remove it, or did you mean %s?", near)
		}
		p.refuse(m.program, host, f, word, fix)
	}
}

// judgeLabels asks the kubelet, which validates its labels before it looks for its configuration.
func (p *pass) judgeLabels(host string, f deploy.Flag) {
	for label := range strings.SplitSeq(f.Value, ",") {
		out, err := p.Accepts(p.ctx, "kubelet", "--node-labels="+label, stopAfterGates("kubelet"))
		switch {
		case strings.Contains(out, "unknown 'kubernetes.io' or 'k8s.io' labels"):
			p.refuse("kubelet", host, f, label, "the label is reserved: set it with `kubectl label`, or use the prefix node.kubernetes.io")
		case strings.Contains(out, "invalid node labels"):
			p.refuse("kubelet", host, f, label, "use at most 63 letters, digits, dashes, underscores and dots in a label's name and value")
		case err != nil:
			p.skip(f.Pos, "kubelet could not be asked about the label %s: %v", label, err)
		}
	}
}

func (p *pass) refuse(program, host string, f deploy.Flag, value, fix string) {
	p.add(f.Pos, []string{host}, Finding{
		Message:     fmt.Sprintf("%s refuses %q in --%s", program, value, f.Name),
		Consequence: program + " exits as it starts", Fix: fix,
	})
}

// helpOf returns a flag's entry in the help.
func (m *manual) helpOf(name string) string {
	var entry strings.Builder
	inside := false
	for line := range strings.Lines(m.help) {
		if text := strings.TrimLeft(line, " \t"); strings.HasPrefix(text, "-") && len(line)-len(text) <= 8 {
			inside = strings.HasPrefix(text, "--"+name+" ")
		}
		if inside {
			entry.WriteString(line)
		}
	}
	return entry.String()
}
