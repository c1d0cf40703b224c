package rules

import "github.com/caasrel/caasrel/internal/problem"

// The rules that judge the headers and file lists of RPMs and images.
const (
	ForeignProgram = "foreign-program"
	Uninstallable  = "uninstallable"
	CannotStart    = "cannot-start"
	ImagePackages  = "image-packages"
)

// Defect is what one of those rules found.
type Defect struct {
	Rule string
	// Pos is the line that asks for the file, if that is known.
	Pos problem.Pos `json:"-"`
	// Artifact is an RPM's file name or an image's name. Path is a file in it, or /PACKAGE, or empty.
	Artifact, Path string
	Message, Fix   string
}

// defects returns the function of one of those rules.
func defects(consequence string) func(*pass) {
	return func(p *pass) {
		for _, d := range p.Defects {
			if d.Rule != p.rule.name {
				continue
			}
			inside := d.Artifact
			if d.Path != "" {
				inside += ":" + d.Path
			}
			at := d.Pos
			if at.File == "" {
				at.File = inside
			}
			p.add(at, nil, Finding{Message: d.Message, Consequence: consequence, Fix: d.Fix, aliases: []string{d.Artifact, inside, d.Path}})
		}
	}
}

var uninstallable = rule{Uninstallable, Error, defects("dnf cannot install the release's packages together")}

// Together applies only the rule on RPMs that install together.
func Together(s Subject) Report {
	p := &pass{Subject: s, rule: uninstallable}
	uninstallable.check(p)
	return p.report.merged(s)
}
