package rules

func templateSyntax(p *pass) {
	for _, fault := range p.View.Malformed {
		consequence := "Ansible fails on every host"
		if !fault.Used {
			consequence += " that renders it"
		}
		p.add(fault.Pos, nil, Finding{
			Severity: warningUnless(fault.Used), Message: fault.Cause, Consequence: consequence,
			Fix: "correct the tag; put text that is not Jinja in a raw block, or mark such a variable !unsafe",
		})
	}
}
