package rules

import (
	"fmt"
	"regexp"
	"slices"
)

// A cause is why several things could not be checked. wording may use the pattern's groups.
type cause struct {
	pattern *regexp.Regexp
	wording string
}

func knownCauses() []cause {
	return []cause{
		{regexp.MustCompile(`not known until deploy time|known only at deploy time`), "places with values that are known only at deploy time"},
		{regexp.MustCompile(`(?s)could not be asked [^:]*: (.*)`), "questions to programs that could not be asked ($1)"},
		{regexp.MustCompile(`(?s)^whether \S+ needs a bump: (.*)`), "components that may need a bump ($1)"},
		{regexp.MustCompile(`that would need a download$`), "published images and large files, since that would need a download"},
		{regexp.MustCompile(`gives no verdict on the feature gate`), "feature gates on which the program gives no verdict"},
		{regexp.MustCompile(`help does not list the values of`), "flags whose values the program's help does not list"},
		{regexp.MustCompile(`the version in use is not known`), "APIs, since the version in use is not known (pass --kubernetes)"},
		{regexp.MustCompile(`not valid YAML as rendered here`), "manifests that are not valid YAML as rendered here, and were read line by line"},
		// Any other text is its own cause, at whichever place.
		{regexp.MustCompile(`(?s)^[^:]*[./][^:]*(?::\d+)*: (.*)`), "places: $1"},
	}
}

func causeOf(why string, causes []cause) string {
	for _, c := range causes {
		if match := c.pattern.FindStringSubmatchIndex(why); match != nil {
			return string(c.pattern.ExpandString(nil, c.wording, why, match))
		}
	}
	return why
}

// uncheckedByCause sums up what could not be judged, in one line for each cause,
// the commonest first. A cause that occurs once keeps its own line.
func (r Report) uncheckedByCause() []string {
	type group struct {
		cause string
		lines []string
	}
	causes := knownCauses()
	var groups []group
	for _, why := range r.Unchecked {
		cause := causeOf(why, causes)
		i := slices.IndexFunc(groups, func(g group) bool { return g.cause == cause })
		if i < 0 {
			i = len(groups)
			groups = append(groups, group{cause: cause})
		}
		groups[i].lines = append(groups[i].lines, why)
	}
	slices.SortStableFunc(groups, func(a, b group) int { return len(b.lines) - len(a.lines) })
	var lines []string
	for _, g := range groups {
		if len(g.lines) == 1 {
			lines = append(lines, g.lines[0])
		} else {
			lines = append(lines, fmt.Sprintf("%d %s", len(g.lines), g.cause))
		}
	}
	return lines
}

// UncheckedText returns the lines that tell a reader what could not be judged: all, or their sums.
func (r Report) UncheckedText(all bool) []string {
	reasons := r.Unchecked
	if !all {
		reasons = r.uncheckedByCause()
	}
	var lines []string
	for _, why := range reasons {
		lines = append(lines, "not checked: "+why)
	}
	if len(reasons) < len(r.Unchecked) {
		lines = append(lines, fmt.Sprintf("Pass --list-unchecked to see all %d.", len(r.Unchecked)))
	}
	return lines
}
