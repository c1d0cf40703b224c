package bump

import (
	"bytes"
	"cmp"
	"strings"
	"time"

	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/rpm/rpmver"
	"github.com/caasrel/caasrel/spec/workspace"
)

// changelogDate is the layout of the date in an entry's heading.
const changelogDate = "Mon Jan 02 2006"

func keepsChangelog(c *workspace.Component) bool {
	return c.Spec.Changelog.Site.End > 0 && !c.Spec.Changelog.Automatic
}

// entryDate dates a new entry no earlier than the top one, as rpm demands. To
// rpm, a date with no time of day means noon in UTC.
func entryDate(now time.Time, entries []spec.ChangelogEntry) string {
	if len(entries) == 0 {
		return now.Format(changelogDate)
	}
	const halfDay = 12 * time.Hour
	top := entries[0]
	date := now
	if top.Time.After(now) {
		date = top.Time
	}
	latest := top.Time
	if top.Zone != "" && top.Zone != "UTC" {
		latest = latest.Add(halfDay) // No zone is further behind.
	}
	if !latest.After(date.Truncate(2 * halfDay).Add(halfDay)) {
		return date.Format(changelogDate)
	}
	if top.Zone != "UTC" {
		date = top.Time
	}
	return date.Format("Mon Jan 02 15:04:05 ") + top.Zone + date.Format(" 2006")
}

// messageLines returns the items of a message, without their dashes.
func messageLines(message string) (lines []string) {
	for _, line := range strings.FieldsFunc(message, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, strings.TrimPrefix(line, "- "))
		}
	}
	return lines
}

func (p *planner) addChangelogEntry(c *workspace.Component, s step) (*workspace.Component, error) {
	log := c.Spec.Changelog
	if !keepsChangelog(c) {
		return c, nil
	}
	if p.Author == nil {
		return nil, log.Site.Errorf("the new changelog entry of %s has no author", c.Name).Hint("set the request's Author")
	}
	data, err := p.read(log.Site.File)
	if err != nil {
		return nil, err
	}
	message := "Rebuild"
	if s.upstream != "" {
		message = "Update to " + rpmver.ToSemver(s.upstream)
	} else if s.reason != "" {
		message += ": " + s.reason
	}
	lines := []string{"* " + entryDate(p.Now.UTC(), log.Entries) + " " + p.author() + " - " + describe(c)}
	// With a dash before it, no line can be taken for a heading, a comment or a section.
	for _, line := range messageLines(cmp.Or(strings.TrimSpace(p.Message), message)) {
		lines = append(lines, "- "+line)
	}
	if len(p.Fixes) > 0 {
		lines = append(lines, "- Fixes "+strings.Join(p.Fixes, ", "))
	}
	if rest := data[log.Site.End:]; len(bytes.TrimSpace(rest)) > 0 && rest[0] != '\n' && rest[0] != '\r' {
		lines = append(lines, "")
	}
	// A backslash hides the next % from rpm's search for open brackets; %{nil} comes between.
	entry := strings.NewReplacer(`\%`, `\%{nil}%%`, "%", "%%").Replace(strings.Join(lines, "\n") + "\n")
	if data[log.Site.End-1] != '\n' && data[log.Site.End-1] != '\r' {
		entry = "\n" + entry
	}
	if bytes.Contains(data[max(0, log.Site.Start-2):log.Site.End], []byte("\r\n")) {
		entry = strings.ReplaceAll(entry, "\n", "\r\n")
	} else if !bytes.Contains(data, []byte("\n")) {
		entry = strings.ReplaceAll(entry, "\n", "\r")
	}
	p.edited[log.Site.File] = splice(data, log.Site.End, log.Site.End, entry)
	return p.before.Reread(c, p.edited)
}
