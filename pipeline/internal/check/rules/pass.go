package rules

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/caasrel/caasrel/internal/problem"
)

// pass is what a rule's function gets: the subject to read, and a report that
// puts the rule's name and severity on whatever is added.
type pass struct {
	Subject
	ctx    context.Context
	rule   rule
	report Report
	// parsed is filled by manifests, so that the rules share one parse.
	parsed []manifest
}

// add records a finding.
func (p *pass) add(at problem.Pos, hosts []string, f Finding) {
	f.Rule = p.rule.name
	f.Severity = cmp.Or(f.Severity, p.rule.severity)
	f.File, f.Line = at.File, at.Line
	f.Hosts = hosts
	p.report.Findings = append(p.report.Findings, f)
}

// addErrors records faults that an earlier stage found, each with its own position and hint.
func (p *pass) addErrors(errs []error, consequence string) {
	for _, err := range errs {
		var at problem.Pos
		f := Finding{Message: err.Error(), Consequence: consequence, Fix: problem.HintOf(err)}
		if e, ok := errors.AsType[*problem.Error](err); ok {
			at = e.Pos
			f.Message = e.Cause()
		}
		p.add(at, nil, f)
	}
}

// skip records what the rule could not judge.
func (p *pass) skip(at problem.Pos, format string, args ...any) {
	text := p.rule.name + ": " + fmt.Sprintf(format, args...)
	if at.File != "" {
		text = at.String() + ": " + text
	}
	p.report.Unchecked = append(p.report.Unchecked, text)
}

// warningUnless lowers the severity of a doubtful finding. A sure one keeps its rule's.
func warningUnless(sure bool) string {
	if sure {
		return ""
	}
	return Warning
}
