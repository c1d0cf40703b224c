package smoke

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/process"
)

var (
	trouble = regexp.MustCompile(`(?i)^[EF]\d{4} | [ECF] \| |error|fail|fatal|panic|reject|refused|invalid|unknown|not defined|no such`)
	// Healthy runs log these too; and help text is indented.
	noise   = regexp.MustCompile(`^\s|^I\d{4} |"level":"info"|operation was canceled|context canceled|closed network connection|Found stale data|"kube-system\\" not found`)
	noEtcd  = regexp.MustCompile(`(?i)\[-\]etcd|storage (factory|backend).*deadline|createTransport failed.*(refused|handshake|preface)`)
	varying = regexp.MustCompile(`\d+`)
)

// relevantLines picks the last n different lines that report trouble, or else the last lines.
func relevantLines(log []string, n int) []string {
	var picked []string
	seen := map[string]bool{}
	for _, line := range slices.Backward(log) {
		shape := varying.ReplaceAllString(line, "")
		if len(picked) < n && !seen[shape] && trouble.MatchString(line) && !noise.MatchString(line) {
			seen[shape] = true
			picked = append(picked, line)
		}
	}
	if picked == nil {
		return log[max(0, len(log)-n):]
	}
	slices.Reverse(picked)
	return picked
}

// explain words a step's failure, in the roles' own addresses and paths.
func (c *cluster) explain(step string, err error) error {
	var f *fault
	if !errors.As(err, &f) {
		return err
	}
	p := f.program
	log := c.processes.log(f.program)
	cause := f.Error()
	lines := relevantLines(log, 4)
	hint := "correct the flags that the role gives " + string(p.role) + "; `caasrel check` finds the usual faults"
	if p.role == apiServer && (noEtcd.MatchString(cause) || slices.ContainsFunc(lines, noEtcd.MatchString)) {
		cause += "; it cannot reach etcd at " + p.shipped.Value("etcd-servers")
		hint = "make the scheme, ports and TLS flags of --etcd-servers agree with what etcd listens on"
		for _, line := range relevantLines(c.processes.log(c.programs[member][0]), 20) {
			if strings.Contains(line, "tls:") {
				lines = append(slices.Clone(lines), "etcd: "+line)
				break
			}
		}
	}
	if p.earlier {
		hint = "an upgrade starts from a release that boots; give --from the one that the cluster runs"
	}
	var shown []string
	for _, line := range lines {
		line = c.ports.restore(strings.ReplaceAll(line, p.dir, ""))
		if len(line) > 400 {
			line = strings.ToValidUTF8(line[:150]+" ... "+line[len(line)-250:], "")
		}
		shown = append(shown, line)
	}
	return problem.Locate(problem.New("cannot %s: %s%s", step, c.ports.restore(cause), process.Excerpt(shown)).Hint("%s", hint), p.pos)
}
