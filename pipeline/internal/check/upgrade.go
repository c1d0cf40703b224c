package check

import (
	"cmp"

	"github.com/caasrel/caasrel/pipeline/internal/check/rules"
	"github.com/caasrel/caasrel/pipeline/internal/render"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/releases/skew"
	"github.com/caasrel/caasrel/spec/workspace"
)

// addUpgrade judges the step from an earlier release. A cluster gets the whole
// release, so every component counts, whichever were chosen.
func addUpgrade(subject *rules.Subject, from []skew.Component, w *workspace.Workspace, tree *deploy.Tree) {
	var to []skew.Component
	specs := map[string]string{}
	for _, c := range w.Components {
		defaults := map[string]string{}
		for _, f := range render.FilesOf(tree, []*workspace.Component{c}) {
			if f.Part == "defaults" {
				defaults[f.Path] = f.Text
			}
		}
		to = append(to, skew.Component{Name: c.Name, Version: c.Upstream.Text, Defaults: defaults, Packages: packagesOf(c, w.Options.Dist)})
		specs[c.Name] = c.Spec.Path
	}
	faults, unchecked := skew.Judge(from, to)
	for _, fault := range faults {
		fault.File = cmp.Or(fault.File, specs[fault.Component])
		subject.Upgrade = append(subject.Upgrade, fault)
	}
	for _, why := range unchecked {
		subject.View.Unchecked = append(subject.View.Unchecked, "unsupported-upgrade: "+why)
	}
}

func packagesOf(c *workspace.Component, dist string) (packages []skew.Package) {
	for _, pkg := range c.Spec.Packages {
		if pkg.Files != nil && (dist == "" || c.IsFor(dist)) {
			packages = append(packages, skew.Package{Name: pkg.Name, Dist: dist, EVR: pkg.EVR()})
		}
	}
	return packages
}

// UpgradeOptions say how the steps to a named release are graded.
type UpgradeOptions struct {
	Strict bool
	// Incomplete says that a release in between may have gone unseen, so that a fault is only a warning.
	Incomplete bool
}

// Upgrades reports on the steps to a named release. Of w, only the settings need to have been read.
func Upgrades(w *workspace.Workspace, record *releases.Record, upgrades []releases.Upgrade, opts UpgradeOptions) (rules.Report, error) {
	waivers, err := waiversOf(w)
	if err != nil {
		return rules.Report{}, err
	}
	// A merge reads no spec, so it goes by the name that a spec mostly has.
	usualSpecs := map[string]string{}
	for _, c := range record.Components {
		usualSpecs[c.Name] = "components/" + c.Name + "/" + c.Package + ".spec"
	}
	specs := map[string]string{}
	for _, c := range w.Components {
		specs[c.Name] = c.Spec.Path
	}
	severity := rules.Error
	if opts.Incomplete {
		severity = rules.Warning
	}
	var steps []rules.Step
	for _, upgrade := range upgrades {
		earlier := workspace.RecordsDir + "/" + upgrade.Name + ".json"
		if upgrade.Unverified {
			steps = append(steps, rules.Step{Finding: unverified(upgrade, record.Name), Files: []string{earlier}})
		}
		for _, fault := range upgrade.Faults {
			finding := rules.Finding{
				Severity: severity, File: cmp.Or(fault.File, specs[fault.Component], upgrade.Path),
				Message:     "after release " + upgrade.Name + ", " + fault.Message,
				Consequence: fault.Consequence,
				Fix:         fault.Fix + "; if the step is meant, waive the rule for the file " + earlier,
			}
			steps = append(steps, rules.Step{Finding: finding, Files: []string{earlier, usualSpecs[fault.Component]}})
		}
	}
	return rules.Upgrade(rules.Subject{Strict: opts.Strict, Waivers: waivers}, steps), nil
}

func unverified(upgrade releases.Upgrade, next string) rules.Finding {
	finding := rules.Finding{
		Severity: rules.Warning, File: upgrade.Path,
		Message:     next + " is judged against release " + upgrade.Name + ", which no trusted key has signed",
		Consequence: "a record that was changed could hide an unsupported step",
		Fix:         "list the key that signed it under signing.trust",
	}
	if upgrade.Altered {
		finding.Severity = rules.Error
		finding.Message = "the record of release " + upgrade.Name + ", which comes before " + next + ", is not the one that was signed"
		finding.Fix = "get it again from where it was built"
	}
	return finding
}
