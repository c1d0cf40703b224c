package spec

import (
	"strconv"
	"strings"
	"time"
)

// ChangelogDate is the layout of the date in an entry's heading.
const ChangelogDate = "Mon Jan 02 2006"

func parseChangelog(lines []Line) ([]ChangelogEntry, error) {
	var entries []ChangelogEntry
	for len(lines) > 0 {
		heading := lines[0]
		n := 1
		if strings.TrimSpace(heading.Text) == "" {
			lines = lines[1:]
			continue
		}
		for n < len(lines) && !strings.HasPrefix(lines[n].Text, "*") {
			n++
		}
		entry, ok := parseHeading(heading.Text)
		if !ok {
			return entries, heading.Pos.Errorf("%.60q is no changelog heading", heading.Text).
				Hint("write it as `* Mon Jan 05 2026 Name <address> - 1.0-1`")
		}
		entry.Text = strings.TrimSpace(joinLines(lines[1:n]))
		entries, lines = append(entries, entry), lines[n:]
	}
	return entries, nil
}

// parseHeading reads "* Mon Jan 05 2026 NAME", or the form with a time and zone.
func parseHeading(text string) (ChangelogEntry, bool) {
	rest, ok := strings.CutPrefix(text, "*")
	words := strings.Fields(rest)
	if !ok || len(words) < 5 {
		return ChangelogEntry{}, false
	}
	day, _ := strconv.Atoi(words[2])
	date, clock, year, used := words[1]+" "+strconv.Itoa(day), "12:00:00", words[3], 4
	zone := ""
	if strings.Contains(words[3], ":") && len(words) > 6 {
		clock, zone, year, used = words[3], words[4], words[5], 6
	}
	at, err := time.Parse("Jan 2 15:04:05 2006", date+" "+clock+" "+year)
	for _, word := range words[:used] {
		_, rest, _ = strings.Cut(rest, word)
	}
	return ChangelogEntry{Time: at, Zone: zone, Author: strings.TrimSpace(rest)}, err == nil
}
