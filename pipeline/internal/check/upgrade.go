package check

import (
	"cmp"

	"github.com/caasrel/caasrel/pipeline/internal/check/rules"
	"github.com/caasrel/caasrel/pipeline/internal/render"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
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
		to = append(to, skew.Component{Name: c.Name, Version: c.Upstream.Text, Defaults: defaults})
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
