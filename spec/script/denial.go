package script

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/caasrel/caasrel/internal/paths"
	"github.com/caasrel/caasrel/internal/sandbox"
)

// Denial is something that the code wanted, and the sandbox withheld.
type Denial struct {
	What, Hint string
	// Line is the index of the line of output that shows it.
	Line int
}

func (p *Prepared) networkDenial() *Denial {
	return &Denial{What: "the network", Hint: fmt.Sprintf("fetch it as a Source, which the lock pins; or set `sandbox: {network: true}` in %s", p.Settings)}
}

func (p *Prepared) pathDenial(path string) *Denial {
	if slices.ContainsFunc(p.Private, func(private string) bool { return paths.Within(private, path) }) {
		return &Denial{What: path, Hint: "a spec never gets the keys, the output or the cache: take that from the spec"}
	}
	written := path
	if paths.Within(p.Workspace, path) {
		written, _ = filepath.Rel(filepath.Dir(p.Settings), path)
	}
	return &Denial{What: path, Hint: fmt.Sprintf("make it a Source; or set `sandbox: {read: [%s]}` in %s", written, p.Settings)}
}

// The messages of the usual programs, under LANG=C.
var (
	fileFailure    = lazily(`(?i)no such file|permission denied|read-only file system|can't open|cannot open|not found`)
	writeFailure   = lazily(`Read-only file system|cannot (create|touch).*Permission denied`)
	absolutePath   = lazily(`(?:^|[\s'"‘=:<>(])(/[^\s'"’:;,()<>]+)`)
	networkFailure = lazily(`(?i)network is unreachable|could(n't| not) (resolve|connect)|unable to resolve|failure in name resolution|name or service not known|` +
		`no such host|dial (tcp|udp)|failed to connect|connection refused|EAI_AGAIN|ENETUNREACH|UnknownHost|^\++ (curl|wget) `)
	// unnoticedFetch is a download in a $( ), whose failure does not stop the shell.
	unnoticedFetch = lazily(`^\+\++ (curl|wget) .*://|^curl: \([67]\)`)
	// unnoticedRead is a test of a file, or a read in a $( ), as the shell traces it.
	unnoticedRead = lazily(`^\++ ('\['|\[\[?|test) ('!' |! )?-[defrsx] |^\+\++ (cat|head|tail|cut) `)
	daemonFailure = lazily(`(?i)docker daemon|docker\.sock|podman\.sock`)
)

func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// DenialIn finds in a script's output what the sandbox withheld from it, or returns nil.
// It is only for the error: what it misses has still been denied.
func (p *Prepared) DenialIn(output []string, failed bool) *Denial {
	if p.Off {
		return nil
	}
	for i, line := range slices.Backward(output) {
		if denial := p.denialInLine(line, failed); denial != nil {
			denial.Line = i
			return denial
		}
	}
	return nil
}

func (p *Prepared) denialInLine(line string, failed bool) *Denial {
	switch {
	case failed && daemonFailure().MatchString(line):
		return &Denial{What: "a container daemon", Hint: fmt.Sprintf("describe the image under `images`, or set `sandbox: false`, in %s", p.Settings)}
	case !p.Network && (failed && networkFailure().MatchString(line) || unnoticedFetch().MatchString(line)):
		return p.networkDenial()
	case unnoticedRead().MatchString(line):
		if withheld := p.Policy.Withheld(p.pathsIn(line)); len(withheld) > 0 {
			return p.pathDenial(withheld[0])
		}
		return nil
	case strings.HasPrefix(line, "+") || !fileFailure().MatchString(line):
		return nil
	}
	named := p.pathsIn(line)
	if failed && writeFailure().MatchString(line) && len(named) > 0 && !strings.Contains(line, "/BUILD") {
		return &Denial{What: "to write to " + named[0], Hint: fmt.Sprintf("write below %%{buildroot} or $TMPDIR; or set `sandbox: false` in %s", p.Settings)}
	}
	if withheld := p.Policy.Withheld(named); len(withheld) > 0 && (failed || !p.isProbed(withheld[0])) {
		return p.pathDenial(withheld[0])
	}
	return nil
}

// pathsIn returns the absolute paths in a text. One in the sandbox's home folder is taken to mean the real one.
func (p *Prepared) pathsIn(text string) (found []string) {
	for _, match := range absolutePath().FindAllStringSubmatch(text, -1) {
		path := match[1]
		if rest, below := strings.CutPrefix(path, p.home+"/"); below {
			path = filepath.Join(p.getenv("HOME"), rest)
		}
		found = append(found, path)
	}
	return found
}

// isProbed is true where programs look for settings of their own, and do well without.
func (p *Prepared) isProbed(path string) bool {
	return slices.ContainsFunc([]string{"/etc", "/var/cache", "/var/lib", "/var/run", "/run"}, func(dir string) bool { return paths.Within(dir, path) }) ||
		strings.HasPrefix(path, p.getenv("HOME")+"/.")
}

// denialOf finds what a watched command wanted and did not get, or returns nil. wentWrong is
// set if it failed or printed nothing.
func (p *Prepared) denialOf(command string, report sandbox.Report, wentWrong bool) *Denial {
	if report.Network && (wentWrong || strings.Contains(command, "://")) {
		return p.networkDenial()
	}
	if wentWrong && !p.Off && strings.Contains(command, "git config") {
		return &Denial{What: "your git settings", Hint: "pass the value as a macro, with -D"}
	}
	for _, path := range p.Policy.Withheld(slices.Concat(report.Opened, report.Examined)) {
		named := strings.Contains(command, filepath.Base(path))
		opened := slices.Contains(report.Opened, path)
		switch {
		case named:
		case p.isProbed(path) || !isFile(path) && (!wentWrong || !opened):
			continue
		case !opened && paths.Within(p.Workspace, path):
			continue // A listing of the workspace examines what git ignores, too.
		}
		return p.pathDenial(path)
	}
	return nil
}
