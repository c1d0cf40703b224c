package rules

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

var placeholderPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`__[A-Z][A-Z0-9]*(?:__?[A-Z0-9]+)*__`)
})

// calicoTokens are filled in on the node by calico's CNI installer.
var calicoTokens = []string{
	"__KUBERNETES_NODE_NAME__", "__KUBERNETES_SERVICE_HOST__", "__KUBERNETES_SERVICE_PORT__",
	"__KUBECONFIG_FILEPATH__", "__SERVICEACCOUNT_TOKEN__", "__CNI_MTU__", "__LOG_LEVEL__",
	"__LOG_FILE_PATH__", "__LOG_FILE_MAX_SIZE__", "__LOG_FILE_MAX_AGE__", "__LOG_FILE_MAX_COUNT__",
	"__DATASTORE_TYPE__", "__ETCD_ENDPOINTS__", "__ETCD_DISCOVERY_SRV__",
	"__ETCD_CERT_FILE__", "__ETCD_KEY_FILE__", "__ETCD_CA_CERT_FILE__",
}

func placeholders(p *pass) {
	for _, m := range p.View.Manifests {
		p.judgeTokens(m)
	}
}

func (p *pass) judgeTokens(m deploy.Manifest) {
	if !strings.Contains(m.Text, "__") {
		return
	}
	calico := strings.Contains(strings.ToLower(m.Text), "calico")
	lines := strings.Split(m.Text, "\n")
	for i, line := range lines {
		for _, token := range placeholderPattern().FindAllString(uncommented(line), -1) {
			if calico && slices.Contains(calicoTokens, token) {
				continue
			}
			p.add(position(m, i+1, token), m.Hosts, Finding{
				Severity:    warningUnless(!mayBeFilled(lines, i, token)),
				Message:     token + " is never filled in",
				Consequence: "the cluster gets the token itself as the value", Fix: "replace it with a value or a variable",
			})
		}
	}
}

var (
	dataKind = regexp.MustCompile(`^kind:\s*["']?(ConfigMap|Secret)\b`)
	sedCall  = regexp.MustCompile(`\bsed\s`)
)

// mayBeFilled reports whether a container may fill in the token on a line: it is in data that a program reads, or sed is given it.
func mayBeFilled(lines []string, at int, token string) bool {
	isBorder := func(line string) bool { return strings.HasPrefix(line, "---") }
	start := at
	for start > 0 && !isBorder(lines[start]) {
		start--
	}
	end := at
	for end < len(lines) && !isBorder(lines[end]) {
		end++
	}
	return slices.ContainsFunc(lines[start:end], dataKind.MatchString) ||
		slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, token) && sedCall.MatchString(line) })
}
