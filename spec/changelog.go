package spec

import (
	"strconv"
	"strings"
	"time"
)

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
		entries = append(entries, entry)
		lines = lines[n:]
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
	date := words[1] + " " + strconv.Itoa(day)
	clock := "12:00:00"
	year := words[3]
	used := 4
	zone := ""
	if strings.Contains(words[3], ":") && len(words) > 6 {
		clock = words[3]
		zone = words[4]
		year = words[5]
		used = 6
	}
	at, err := time.Parse("Jan 2 15:04:05 2006", date+" "+clock+" "+year)
	for _, word := range words[:used] {
		_, rest, _ = strings.Cut(rest, word)
	}
	return ChangelogEntry{Time: at, Zone: zone, Author: strings.TrimSpace(rest)}, err == nil
}
