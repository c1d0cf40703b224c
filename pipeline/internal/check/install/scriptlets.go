package install

import (
	"regexp"
	"slices"
	"strings"

	rpmutils "github.com/sassoftware/go-rpmutils"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/process"
)

var (
	// rpm words a failure as "%post(app-2:1.0-1.noarch) scriptlet failed", or as
	// "lua script failed: [string "%post(app-1.0-1.noarch)"]". dnf 4 and dnf 5 both pass that on.
	scriptletInMessage = regexp.MustCompile(`%(\w+)\(([^()\s]+)\)`)
	failureWords       = regexp.MustCompile(`scriptlet failed|lua script failed`)
	epochInName        = regexp.MustCompile(`-\d+:`)
	scriptletStart     = regexp.MustCompile(`Running .*scriptlet`)
)

// scriptletTags has the header's tag for the text of each scriptlet, by rpm's name for it.
var scriptletTags = map[string]int{
	"prein": rpmutils.PREIN, "pre": rpmutils.PREIN, "post": rpmutils.POSTIN, "preun": rpmutils.PREUN, "postun": rpmutils.POSTUN,
	"pretrans": 1151, "posttrans": 1152,
}

// failedScriptlet finds the first failure of one of the packages' scriptlets in dnf's output.
func failedScriptlet(output []string, packages []rpm) error {
	start := 0
	for i, line := range output {
		if scriptletStart.MatchString(line) {
			start = i + 1
		}
		named := scriptletInMessage.FindStringSubmatch(line)
		if named == nil || !failureWords.MatchString(line) {
			continue
		}
		kind, owner := named[1], epochInName.ReplaceAllString(named[2], "-")
		at := slices.IndexFunc(packages, func(p rpm) bool { return p.fullName() == owner })
		if at < 0 {
			continue
		}
		return problem.New("%%%s of %s fails%s\n  its output:%s", strings.Replace(kind, "prein", "pre", 1), owner, packages[at].scriptlet(kind), excerpt(output[min(start, i):i+1])).
			Hint("correct the scriptlet, and require what it runs; it gets no network and no running systemd, as when a host's image is made")
	}
	return nil
}

// scriptlet returns its text as an error shows it, or "" for a trigger.
func (p rpm) scriptlet(kind string) string {
	texts, err := p.header.GetStrings(scriptletTags[kind])
	if err != nil || len(texts) == 0 {
		return ""
	}
	return process.Excerpt(strings.Split(strings.TrimSpace(texts[0]), "\n"))
}
