package rules

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/caasrel/caasrel/internal/problem"
)

// Finding is one fault at one position.
type Finding struct {
	Rule        string   `json:"rule"`
	Severity    string   `json:"severity"`
	File        string   `json:"file"`
	Line        int      `json:"line"`
	Hosts       []string `json:"hosts,omitempty"`
	Message     string   `json:"message"`
	Consequence string   `json:"consequence"`
	Fix         string   `json:"fix"`
	// Waived is the reason of the waiver that covers the finding.
	Waived string `json:"waived,omitempty"`
	// aliases are what a waiver may name besides File.
	aliases []string
}

// Report holds what is wrong, and what could not be judged.
type Report struct {
	Findings  []Finding `json:"findings"`
	Unchecked []string  `json:"unchecked"`
}

// Failed reports whether there is an error that is not waived.
func (r Report) Failed() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity == Error && f.Waived == "" })
}

// Masked returns the report with each of its sentences passed through mask.
func (r Report) Masked(mask func(string) string) Report {
	masked := Report{slices.Clone(r.Findings), slices.Clone(r.Unchecked)}
	for i := range masked.Findings {
		f := &masked.Findings[i]
		f.Message = mask(f.Message)
		f.Consequence = mask(f.Consequence)
		f.Fix = mask(f.Fix)
	}
	for i, why := range masked.Unchecked {
		masked.Unchecked[i] = mask(why)
	}
	return masked
}

// RefusesSecret reports whether the rule secret has a finding that is not waived.
func (r Report) RefusesSecret() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Rule == "secret" && f.Waived == "" })
}

// Waiver excuses a rule. File, if set, is a glob on the tail of a finding's path,
// or of the path of an archive that holds the file.
type Waiver struct{ Rule, File, Reason string }

func (w Waiver) covers(f Finding) bool {
	if !strings.EqualFold(w.Rule, f.Rule) {
		return false
	}
	if w.File == "" {
		return true
	}
	glob := strings.TrimPrefix(w.File, "./")
	if slices.ContainsFunc(f.aliases, func(alias string) bool { return matchesTail(glob, alias) }) {
		return true
	}
	file := filepath.ToSlash(f.File)
	for !matchesTail(glob, file) {
		end := strings.LastIndex(file, InArchive)
		if end < 0 {
			return false
		}
		file = file[:end]
	}
	return true
}

func matchesTail(glob, tail string) bool {
	for {
		if ok, _ := doublestar.Match(glob, tail); ok {
			return true
		}
		_, rest, more := strings.Cut(tail, "/")
		if !more {
			return false
		}
		tail = rest
	}
}

func (r *Report) include(other Report) {
	r.Findings = append(r.Findings, other.Findings...)
	r.Unchecked = append(r.Unchecked, other.Unchecked...)
}

// Join makes one sorted report of several, in which nothing is said twice.
func Join(reports []Report) Report {
	var all Report
	for _, report := range reports {
		all.include(report)
	}
	return all.merged(Subject{})
}

// merged merges the findings that differ only by host, grades, waives and sorts them.
func (r *Report) merged(s Subject) Report {
	type identity struct {
		at                      problem.Pos
		rule, severity, message string
	}
	out := Report{Findings: []Finding{}, Unchecked: distinct(r.Unchecked)}
	seen := map[identity]int{}
	for _, f := range r.Findings {
		if s.Strict {
			f.Severity = Error
		}
		if s.View.Example {
			f.Hosts = nil
		}
		if i := slices.IndexFunc(s.Waivers, func(w Waiver) bool { return w.covers(f) }); i >= 0 {
			f.Waived = s.Waivers[i].Reason
		}
		id := identity{problem.Pos{File: f.File, Line: f.Line}, f.Rule, f.Severity, f.Message}
		i, ok := seen[id]
		if !ok {
			i = len(out.Findings)
			seen[id] = i
			out.Findings = append(out.Findings, f)
			out.Findings[i].Hosts = nil
		}
		if hosts := distinct(slices.Concat(out.Findings[i].Hosts, f.Hosts)); len(hosts) > 0 {
			out.Findings[i].Hosts = hosts
		}
	}
	slices.SortStableFunc(out.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Rule, b.Rule))
	})
	return out
}

// distinct keeps the first of each text that is not empty. It never returns nil.
func distinct(texts []string) []string {
	out := []string{}
	seen := map[string]bool{"": true}
	for _, t := range texts {
		if !seen[t] {
			seen[t] = true
			out = append(out, t)
		}
	}
	return out
}

// listed words names as "a, b and c".
func listed(names []string) string {
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
}
