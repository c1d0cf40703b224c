package pack

import (
	"context"
	"errors"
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
	req := p.specRequest(v)
	req.Pack = p.packs(v) || isBuildRequired(v)
	req.Rebuild = p.request.Rebuild
	req.Releases = p.request.Unreused[v.Name]
	req.NoDeps = p.request.NoDeps
	req.NoCheck = p.request.NoCheck && (v.Spec.Steps["check"] != nil || v.Root != nil)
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
	node, err := shown(p, verb+v.Package()+p.variantSuffix(v), func() (graph.Work[specRun], error) {
		if _, err := rpmbuild.Vet(v.Spec); err != nil && v.Root == nil {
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
		build, err := p.builder(v)
		if err != nil {
			return nil, err
		}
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
			for i, item := range items {
				if files[i].Size > rpmfile.MaxSize {
					return run, rpmfile.TooLarge(item.Pos, item.Name)
				}
				if files[i].Size >= rpmchunk.LargeFile {
					run.sources[files[i].Digest] = files[i]
				}
			}
			if err := p.addInputs(ctx, &req, v, given, files); err != nil {
				return run, err
			}
			run.Result, err = build(ctx, req)
			for _, warning := range run.Warnings {
				progress.Notef(ctx, "warning: %s: %s", v.Spec.Path, warning)
			}
			return run, err
		}, err
	})
	p.runs = appendOnce(p.runs, node)
	return node, err
}

// specRequest returns what every run of a variant's spec has.
func (p *Plan) specRequest(v read.Variant) rpmbuild.Request {
	return rpmbuild.Request{
		Spec: v.Spec, Arch: v.Arch(), Time: p.request.Release.BuildTime(v.Component), Dist: v.Dist,
		Sandbox: read.ScriptSandbox(v.Workspace, v.Component), Variables: read.Variables(v.Workspace, v.Component),
		Hidden: redact.OfPassed(v.Workspace.Options.Spec.Env, v.Workspace.Config.PassEnv),
	}
}

// addInputs gives a request its sources. files has the content of each of given's items.
func (p *Plan) addInputs(ctx context.Context, req *rpmbuild.Request, v read.Variant, given read.RPM, files []store.File) (err error) {
	inputs := make([]rpmbuild.Input, len(files))
	for i, item := range given.All() {
		inputs[i] = rpmbuild.Input{Name: item.Name, Mode: item.Mode, Link: item.Link, File: files[i]}
	}
	req.Sources = inputs[:len(given.Sources)]
	req.Folder = inputs[len(given.Sources):]
	req.FolderSource = given.FolderSource
	req.ReadDigests, err = read.Hasher{Cache: p.request.Cache}.ReadDigests(ctx, v)
	return err
}

// builder plans who runs a variant's spec: its build root, or else caasrel itself.
func (p *Plan) builder(v read.Variant) (func(context.Context, rpmbuild.Request) (rpmbuild.Result, error), error) {
	if v.Root == nil {
		return func(ctx context.Context, req rpmbuild.Request) (rpmbuild.Result, error) {
			return rpmbuild.Run(ctx, p.request.Cache, p.request.Scratch, req)
		}, nil
	}
	own, err := p.ownRPMs(v)
	if cycle, ok := errors.AsType[graph.Cycle](err); ok {
		return nil, v.Spec.Main().Pos.Errorf("%w", cycle).Hint("take one of the components out of the other's BuildRequires")
	}
	return func(ctx context.Context, base rpmbuild.Request) (result rpmbuild.Result, err error) {
		rpms, err := own(ctx)
		if err != nil {
			return result, err
		}
		req, err := p.request.inRoot(ctx, v, base, rpms)
		if err != nil {
			return result, err
		}
		return rpmbuild.RunInRoot(ctx, p.request.Cache, p.request.Scratch, req)
	}, err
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
