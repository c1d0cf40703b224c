package rules

import (
	"slices"

	"github.com/caasrel/caasrel/internal/problem"
)

func unsupportedUpgrades(p *pass) {
	for _, f := range p.Upgrade {
		p.add(problem.Pos{File: f.File}, nil, Finding{Message: f.Message, Consequence: f.Consequence, Fix: f.Fix})
	}
}

// Step is a finding about the step from an earlier release, made when a release takes its name.
type Step struct {
	Finding
	// Files are further paths by which a waiver may name it.
	Files []string
}

// Upgrade grades and waives such findings.
func Upgrade(s Subject, steps []Step) Report {
	var report Report
	for _, step := range steps {
		step.Rule = "unsupported-upgrade"
		for _, file := range step.Files {
			alias := Finding{Rule: step.Rule, File: file}
			if i := slices.IndexFunc(s.Waivers, func(w Waiver) bool { return w.covers(alias) }); i >= 0 {
				step.Waived = s.Waivers[i].Reason
			}
		}
		report.Findings = append(report.Findings, step.Finding)
	}
	return report.merged(s)
}
