package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
)

// printScan puts what fails the scan last, where a terminal leaves it in view.
func (a *app) printScan(r scanReport, searched int) {
	for _, fails := range []bool{false, true} {
		for _, advisory := range r.Advisories {
			if advisory.Fails == fails {
				a.printAdvisory(advisory)
			}
		}
	}
	a.printUnknown(r.Incomplete)
	for _, data := range r.Data {
		switch {
		case data.Advisories == 0:
			a.printf("data for %s: none\n", data.Ecosystem)
		case data.Date.IsZero():
			a.printf("data for %s: %s, of no date\n", data.Ecosystem, countAdvisories(data.Advisories))
		default:
			a.printf("data for %s: %s, as of %s\n", data.Ecosystem, countAdvisories(data.Advisories), data.Date.Format(time.DateOnly))
		}
	}
	a.printf("scanned %s: %s\n", count(searched, "release"), r.summary())
}

func (r scanReport) summary() string {
	var toFix, unfixed, waived int
	for _, advisory := range r.Advisories {
		switch {
		case advisory.Fails:
			toFix++
		case len(advisory.Waivers) > 0:
			waived++
		default:
			unfixed++
		}
	}
	summary := fmt.Sprintf("%s to fix, %d with no fix, %d waived", countAdvisories(toFix), unfixed, waived)
	if len(r.Incomplete) > 0 {
		summary += "; incomplete for " + count(len(r.Incomplete), "artifact")
	}
	return summary
}

func (a *app) printAdvisory(advisory scanAdvisory) {
	title := advisory.ID
	others := slices.Concat(advisory.Aliases, advisory.Upstream)
	if len(others) > 0 {
		title += " (" + strings.Join(others, ", ") + ")"
	} else if len(advisory.Related) > 0 {
		title += " (related: " + strings.Join(advisory.Related, ", ") + ")"
	}
	title += ": severity " + advisory.Severity
	if advisory.Score > 0 {
		title += fmt.Sprintf(", %.1f", advisory.Score)
	}
	a.printf("%s\n", printable(title))
	if advisory.Summary != "" {
		a.printf("  %s\n", printable(advisory.Summary))
	}
	for _, w := range advisory.Waivers {
		a.printf("  waived until %s: %s\n", w.Until, printable(w.Reason))
	}
	a.table(findingRows(advisory.findings))
	a.printf("\n")
}

// findingRows has one row for an artifact, whatever its platforms and however many releases share it.
func findingRows(findings []scanFinding) [][]string {
	var order [][5]string
	releases := map[[5]string][]string{}
	for _, f := range findings {
		name, artifact := f.Package, f.Artifact
		if f.Source != "" && f.Source != name {
			name += " (" + f.Source + ")"
		}
		if f.Image != "" {
			artifact += " (" + f.Image + ")"
		}
		key := [5]string{"  " + printable(name), printable(f.Version), printable(cmp.Or(f.Fixed, "no fix")), printable(artifact), f.Component}
		if releases[key] == nil {
			order = append(order, key)
		}
		releases[key] = append(releases[key], cmp.Or(f.Release, f.Record))
	}
	rows := [][]string{{"  PACKAGE", "VERSION", "FIXED", "ARTIFACT", "COMPONENT", "RELEASES"}}
	for _, key := range order {
		rows = append(rows, append(key[:], strings.Join(slices.Compact(releases[key]), " ")))
	}
	return rows
}

// printUnknown is part of the answer, so that nobody takes these artifacts for clean.
func (a *app) printUnknown(incomplete []searchGap) {
	places := map[string][]string{}
	for _, artifact := range incomplete {
		for _, gap := range artifact.Gaps {
			places[gap] = append(places[gap], artifact.Artifact+" in "+cmp.Or(artifact.Release, artifact.Record))
		}
	}
	for _, gap := range slices.Sorted(maps.Keys(places)) {
		a.printf("unknown: %s\n  %s\n\n", printable(gap), strings.Join(slices.Compact(places[gap]), "\n  "))
	}
}

// printable keeps text from the data from steering the terminal, or adding a line.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
