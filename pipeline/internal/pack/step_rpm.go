package pack

import (
	"context"
	"os"

	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/graph"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmbuild"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmfile"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/releases/rpmchunk"
	"github.com/caasrel/caasrel/spec"
)

// specRun is what a spec's scripts made, and the large files that they were given.
type specRun struct {
	rpmbuild.Result
	sources map[string]store.File
	// given has all of their inputs, and contents a file for each, if an image takes something from them.
	given    []read.Item
	contents []store.File
}

// runSpec plans the one run of a spec's scripts, for its RPMs and for what its
// images take from it.
func (p *Plan) runSpec(v read.Variant) (*graph.Node[specRun], error) {
	req := rpmbuild.Request{
		Spec: v.Spec, Arch: v.Arch(), Time: p.request.Release.BuildTime(v.Component), Pack: p.packs(v),
		Sandbox: read.ScriptSandbox(v.Workspace, v.Component), Variables: read.Variables(v.Workspace, v.Component),
		Hidden:  redact.OfPassed(v.Workspace.Options.Spec.Env, v.Workspace.Config.PassEnv),
		Rebuild: p.request.Rebuild, NoCheck: p.request.NoCheck && v.Spec.Steps["check"] != nil,
		Dist: v.Dist, NoDeps: p.request.NoDeps,
	}
	for _, image := range v.Manifest.Images {
		if image.Archive != "" {
			req.Keep = append(req.Keep, spec.Line{Pos: image.Pos, Text: image.Archive})
		}
		for _, f := range image.Files {
			if f.Built != "" {
				req.KeepTrees = append(req.KeepTrees, spec.Line{Pos: f.Pos, Text: f.Built})
			}
		}
	}
	verb := "%build "
	if req.Pack {
		verb = "rpm "
	}
	return shown(p, verb+v.Package()+p.variantSuffix(v), func() (graph.Work[specRun], error) {
		if _, err := rpmbuild.Vet(v.Spec); err != nil {
			return nil, err
		}
		given, err := read.ForRPM(v.Workspace, v.Component)
		if err != nil {
			return nil, err
		}
		items := given.All()
		if err := refuseHuge(items); err != nil {
			return nil, err
		}
		sources := len(given.Sources)
		req.FolderSource = given.FolderSource
		contents, err := p.files(items)
		return func(ctx context.Context) (specRun, error) {
			run := specRun{sources: map[string]store.File{}}
			files, err := contents(ctx)
			if err != nil {
				return run, err
			}
			if len(req.Keep)+len(req.KeepTrees) > 0 {
				run.given = items
				run.contents = files
			}
			inputs := make([]rpmbuild.Input, len(items))
			for i, item := range items {
				if files[i].Size > rpmfile.MaxSize {
					return run, rpmfile.TooLarge(item.Pos, item.Name)
				}
				if files[i].Size >= rpmchunk.LargeFile {
					run.sources[files[i].Digest] = files[i]
				}
				inputs[i] = rpmbuild.Input{Name: item.Name, Mode: item.Mode, Link: item.Link, File: files[i]}
			}
			if req.ReadDigests, err = (read.Hasher{Cache: p.request.Cache}).ReadDigests(ctx, v); err != nil {
				return run, err
			}
			req.Sources = inputs[:sources]
			req.Folder = inputs[sources:]
			run.Result, err = rpmbuild.Run(ctx, p.request.Cache, p.request.Scratch, req)
			for _, warning := range run.Warnings {
				progress.Notef(ctx, "warning: %s: %s", v.Spec.Path, warning)
			}
			return run, err
		}, err
	})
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
