package pipeline

import (
	"context"
	"os"
	"slices"

	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/pipeline/internal/pack/graph"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmbuild"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmfile"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/spec"
)

// runSpec plans the one run of a spec's scripts, for its RPMs and for the image
// archives that %build makes.
func (p *Plan) runSpec(v variant) (*graph.Node[rpmbuild.Result], error) {
	req := rpmbuild.Request{Spec: v.Spec, Arch: v.arch(), Time: p.buildTime(v.Component), Env: p.Env, Screen: holdsSecret}
	req.Pack = p.packs(v.Component)
	for _, image := range v.Manifest.Images {
		if image.Archive != "" {
			req.Keep = append(req.Keep, spec.Line{Pos: image.Pos, Text: image.Archive})
		}
	}
	name := map[bool]string{true: "rpm ", false: "%build "}[req.Pack] + v.Package() + p.archSuffix(v)
	node, err := shown(p, name, func() (graph.Work[rpmbuild.Result], error) {
		if _, err := rpmbuild.Vet(v.Spec); err != nil {
			return nil, err
		}
		given, err := read.ForRPM(v.w, v.Component)
		if err != nil {
			return nil, err
		}
		items := given.All()
		if err := refuseHuge(items); err != nil {
			return nil, err
		}
		contents, err := p.files(items)
		return func(ctx context.Context) (rpmbuild.Result, error) {
			files, err := contents(ctx)
			if err != nil {
				return rpmbuild.Result{}, err
			}
			all := make([]rpmbuild.Input, len(items))
			for i, item := range items {
				if all[i] = (rpmbuild.Input{Name: item.Name, Mode: item.Mode, Link: item.Link, File: files[i]}); files[i].Size > rpmfile.MaxSize {
					return rpmbuild.Result{}, rpmfile.TooLarge(item.Pos, item.Name)
				}
			}
			req.Sources, req.Folder, req.FolderSource = all[:len(given.Sources)], all[len(given.Sources):], given.FolderSource
			result, err := rpmbuild.Run(ctx, p.Cache, p.Scratch, req)
			for _, warning := range result.Warnings {
				progress.Notef(ctx, "warning: %s: %s", v.Spec.Path, warning)
			}
			return result, err
		}, err
	})
	if err == nil && !slices.ContainsFunc(p.builds, func(b plannedBuild) bool { return b.node == node }) {
		p.builds = append(p.builds, plannedBuild{v, node})
	}
	return node, err
}

// refuseHuge stops at a local file that no RPM can hold, before it is read.
func refuseHuge(items []read.Item) error {
	for _, item := range items {
		if item.Path == "" || !item.Mode.IsRegular() {
			continue
		}
		if info, err := os.Stat(item.Path); err == nil && info.Size() > rpmfile.MaxSize {
			return rpmfile.TooLarge(item.Pos, item.Name)
		}
	}
	return nil
}

// archSuffix tells steps apart when there is more than one architecture.
func (p *Plan) archSuffix(v variant) string {
	if len(p.Workspaces) == 1 {
		return ""
	}
	return " (" + v.arch().Go + ")"
}
