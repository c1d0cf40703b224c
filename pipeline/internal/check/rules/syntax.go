package rules

import "github.com/caasrel/caasrel/pipeline/internal/render/deploy"

func (r *Report) templateSyntax(faults []deploy.Malformed) {
	for _, fault := range faults {
		consequence := "Ansible fails on every host"
		if !fault.Used {
			consequence += " that renders it"
		}
		r.add(fault.Pos, nil, Finding{
			Rule: "template-syntax", Severity: errorIf(fault.Used), Message: fault.Cause, Consequence: consequence,
			Fix: "correct the tag; put text that is not Jinja in a raw block, or mark such a variable !unsafe",
		})
	}
}
