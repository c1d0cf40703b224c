package rules

import "github.com/caasrel/caasrel/internal/problem"

func unsupportedUpgrades(p *pass) {
	for _, f := range p.Upgrade {
		p.add(problem.Pos{File: f.File}, nil, Finding{Message: f.Message, Consequence: f.Consequence, Fix: f.Fix})
	}
}
