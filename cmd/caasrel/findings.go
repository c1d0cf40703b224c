package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline"
)

func (a *app) printFindings(report pipeline.Report, listUnchecked bool) {
	say := func(format string, args ...any) { a.printf("%s", a.wrap(a.stdout, fmt.Sprintf(format, args...))) }
	counts := map[string]int{}
	for _, f := range report.Findings {
		at := problem.Pos{File: f.File, Line: f.Line}
		if f.Waived != "" {
			say("%s: waived [%s] %s\n  because: %s\n", at, f.Rule, f.Message, f.Waived)
			continue
		}
		counts[f.Severity]++
		colour := map[string]string{"error": red, "warning": yellow}[f.Severity]
		say("%s: %s [%s] %s\n", at, a.paint(a.stdout, colour, f.Severity), f.Rule, f.Message)
		if len(f.Hosts) > 0 {
			say("  on:  %s\n", strings.Join(f.Hosts, ", "))
		}
		say("  so:  %s\n  fix: %s\n", f.Consequence, a.shorten(f.Fix))
	}
	for _, line := range report.UncheckedText(listUnchecked) {
		say("%s\n", line)
	}
	say("%s, %s\n", count(counts["error"], "error"), count(counts["warning"], "warning"))
}

// printAnnotations writes workflow commands, escaped so that no text can start another.
func (a *app) printAnnotations(report pipeline.Report, listUnchecked bool) {
	text := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	for _, f := range report.Findings {
		if f.Waived != "" {
			f.Severity = "notice"
		}
		// GitHub takes paths from the checkout's root.
		if file, err := filepath.Rel(a.getenv("GITHUB_WORKSPACE"), a.abs(f.File)); err == nil {
			f.File = file
		}
		a.printf("::%s file=%s,line=%d,title=%s::%s\n", f.Severity, property.Replace(f.File), max(1, f.Line), f.Rule,
			text.Replace(f.Message+"\n"+f.Consequence+"\nFix: "+f.Fix))
	}
	for _, line := range report.UncheckedText(listUnchecked) {
		why := strings.TrimPrefix(line, "not checked: ")
		a.printf("::notice title=not checked::%s\n", text.Replace(why))
	}
}
