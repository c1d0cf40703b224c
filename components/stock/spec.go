package stock

import (
	"cmp"
	"path"
	"regexp"
	"strings"
)

var (
	// versionMacro matches the lines in which stock specs keep versions, releases and pins.
	versionMacro  = regexp.MustCompile(`(?m)^(%define (\w+_VERSION) )(\S+)$`)
	changelogLine = regexp.MustCompile(`(?m)^%changelog[ \t]*$`)
)

func isSpec(name string) bool { return path.Ext(name) == ".spec" }

// cutChangelog splits a spec before its %changelog line.
func cutChangelog(text string) (body, changelog string) {
	at := changelogLine.FindStringIndex(text)
	if at == nil {
		return text, ""
	}
	return text[:at[0]], text[at[0]:]
}

// withoutBumps returns the part of a spec that no bump changes.
func withoutBumps(text string) string {
	body, _ := cutChangelog(text)
	return strings.TrimRight(versionMacro.ReplaceAllString(body, "$1"), "\n")
}

// keepBumps returns the stock spec with the versions and the changelog of own.
func keepBumps(stock, own string) string {
	ownBody, changelog := cutChangelog(own)
	lines := map[string]string{}
	for _, m := range versionMacro.FindAllStringSubmatch(ownBody, -1) {
		lines[m[2]] = m[0]
	}
	body, empty := cutChangelog(stock)
	body = versionMacro.ReplaceAllStringFunc(body, func(line string) string {
		return cmp.Or(lines[versionMacro.FindStringSubmatch(line)[2]], line)
	})
	return body + cmp.Or(changelog, empty)
}
