package pack

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/paths"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/buildroot"
	"github.com/caasrel/caasrel/pipeline/internal/pack/graph"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmbuild"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/releases/rpmchunk"
	"github.com/caasrel/caasrel/spec/workspace"
)

// BareRoot returns a variant's build root with nothing installed.
func (r Request) BareRoot(ctx context.Context, v read.Variant) (*buildroot.Root, error) {
	image, err := r.Sources.RootImage(ctx, v.Root.Image, v.Root.Lock.Arch)
	if err != nil {
		return nil, problem.Locate(err, v.Root.Pos)
	}
	return buildroot.Unpack(ctx, r.Cache, r.Scratch, v.Root.Image, image)
}

// openRoot returns it with the locked RPMs, and above those the release's own.
func (r Request) openRoot(ctx context.Context, v read.Variant, own []store.File) (*buildroot.Root, error) {
	root, err := r.BareRoot(ctx, v)
	if err != nil {
		return nil, err
	}
	locked, err := parallel.Map(ctx, v.Root.Lock.RPMs, r.Sources.RootRPM)
	if err != nil {
		return nil, err
	}
	if root, err = root.Install(ctx, locked); err != nil {
		return nil, err
	}
	return root.Install(ctx, own)
}

// inRoot completes a request for a variant's build root. own are the release's RPMs that go into it.
func (r Request) inRoot(ctx context.Context, v read.Variant, base rpmbuild.Request, own []store.File) (req rpmbuild.RootRequest, err error) {
	if v.Root.Lock.Image == "" {
		return req, v.Spec.Main().Pos.Errorf("the build root of %s is not in %s", v.Name, workspace.LockName).Hint("run `caasrel lock`")
	}
	reference, _, _ := strings.Cut(v.Root.Image, "@")
	req = rpmbuild.RootRequest{
		Request: base, Image: reference + "@" + r.Sources.Pin(v.Root.Image), Defines: read.RootDefines(v),
		Open: func(ctx context.Context) (*buildroot.Root, error) { return r.openRoot(ctx, v, own) },
	}
	for _, address := range v.Root.Lock.RPMs {
		req.Installed = append(req.Installed, r.Sources.Pin(address))
	}
	for _, file := range own {
		req.Installed = append(req.Installed, file.Digest)
	}
	input := func(name, path string) rpmbuild.Input {
		file, failed := r.Cache.Hash(ctx, path)
		if failed != nil {
			err = failed
		}
		return rpmbuild.Input{Name: name, Mode: 0o644, File: file}
	}
	req.SpecFile = input(filepath.Base(v.Spec.Path), v.Spec.Path)
	for _, path := range v.Spec.Includes {
		from := filepath.Dir(v.Spec.Path)
		if paths.Within(v.SourceDir, path) {
			from = v.SourceDir
		}
		name, _ := filepath.Rel(from, path)
		req.Includes = append(req.Includes, input(name, path))
	}
	macroFiles, _ := v.Workspace.Macros()
	for i, path := range macroFiles {
		req.MacroFiles = append(req.MacroFiles, input(strconv.Itoa(i), path))
	}
	return req, err
}

// ownRPMs plans the packages of other components that a variant's BuildRequires name.
func (p *Plan) ownRPMs(v read.Variant) (graph.Work[[]store.File], error) {
	var planned []graph.Work[store.File]
	for _, pkg := range v.Workspace.SplitNeeds(v.Component, v.BuildRequires()).Own {
		chunks, err := p.ownRPM(p.request.Release.Serving(v, pkg.Component), pkg.Name)
		if err != nil {
			return nil, err
		}
		planned = append(planned, func(ctx context.Context) (store.File, error) {
			rpm, err := chunks(ctx)
			if err != nil {
				return store.File{}, err
			}
			return p.request.Cache.Put(func(w io.Writer) error {
				content := oci.Join(ctx, rpm)
				defer content.Close()
				_, err := io.Copy(w, content)
				return err
			})
		})
	}
	return func(ctx context.Context) ([]store.File, error) {
		return parallel.Map(ctx, planned, func(ctx context.Context, work graph.Work[store.File]) (store.File, error) { return work(ctx) })
	}, nil
}

// ownRPM plans one package of a variant, which is taken from where it is published if it is reused.
func (p *Plan) ownRPM(v read.Variant, name string) (graph.Work[rpmchunk.RPM], error) {
	missing := v.Spec.Main().Pos.Errorf("%s has no package %s for another component's BuildRequires", v.Name, name).Hint("correct the name")
	for from, reused := range p.request.Reused.RPMs {
		// What a hotfix takes has not been read for each distribution, so its variant is another value.
		if from.Name != v.Name || from.Workspace != v.Workspace {
			continue
		}
		for _, rpm := range reused {
			// Neither a version nor a release holds a hyphen.
			if rest, ok := strings.CutPrefix(rpm.FileName, name+"-"); ok && strings.Count(rest, "-") == 1 {
				return func(context.Context) (rpmchunk.RPM, error) { return rpm.Chunks, nil }, nil
			}
		}
		return nil, missing
	}
	run, err := p.runSpec(v)
	return func(context.Context) (rpmchunk.RPM, error) {
		for _, built := range run.Value().Packages {
			if built.Name == name {
				return built.Chunks(p.request.Cache, nil)
			}
		}
		return nil, missing
	}, err
}

// isBuildRequired reports whether a variant's packages go into the build root of another.
func isBuildRequired(v read.Variant) bool {
	return slices.ContainsFunc(v.Workspace.Components, func(c *workspace.Component) bool {
		return c.Root != nil && slices.Contains(v.Workspace.BuildsAfter(c), v.Component)
	})
}

// Ask has a variant's build root read its spec. It gets only the sources that lie in the workspace,
// since the answer says what the others are.
func (r Request) Ask(ctx context.Context, v read.Variant) (rpmbuild.Answer, error) {
	given, _ := read.ForRPM(v.Workspace, v.Component) // A build reports a missing source.
	given = read.RPM{Sources: slices.DeleteFunc(given.Sources, func(item read.Item) bool { return item.Path == "" })}
	return inRootAlone(ctx, r, v, given, false, rpmbuild.Ask)
}

// Generated returns a variant's BuildRequires, with those of %generate_buildrequires.
func (r Request) Generated(ctx context.Context, v read.Variant) ([]string, error) {
	given, err := read.ForRPM(v.Workspace, v.Component)
	if err != nil {
		return nil, err
	}
	return inRootAlone(ctx, r, v, given, true, rpmbuild.Generated)
}

// rootWork is one of rpmbuild's functions for a build root.
type rootWork[T any] func(ctx context.Context, cache *store.Store, scratch string, req rpmbuild.RootRequest) (T, error)

// inRootAlone plans and runs one step, and what it needs.
func inRootAlone[T any](ctx context.Context, r Request, v read.Variant, given read.RPM, withOwn bool, work rootWork[T]) (result T, err error) {
	p := &Plan{request: r}
	node, err := graph.Add(&p.graph, "ask about "+v.Name, func() (graph.Work[T], error) { return planInRoot(p, v, given, withOwn, work) })
	if err != nil {
		return result, err
	}
	err = p.graph.Run(ctx, r.Jobs)
	return node.Value(), err
}

// planInRoot plans work that needs no more of a request than the spec and its sources.
func planInRoot[T any](p *Plan, v read.Variant, given read.RPM, withOwn bool, work rootWork[T]) (graph.Work[T], error) {
	contents, err := p.files(given.All())
	own := func(context.Context) ([]store.File, error) { return nil, nil }
	if withOwn && err == nil {
		own, err = p.ownRPMs(v)
	}
	return func(ctx context.Context) (result T, err error) {
		files, err := contents(ctx)
		if err != nil {
			return result, err
		}
		base := p.specRequest(v)
		if err := p.addInputs(ctx, &base, v, given, files); err != nil {
			return result, err
		}
		rpms, err := own(ctx)
		if err != nil {
			return result, err
		}
		req, err := p.request.inRoot(ctx, v, base, rpms)
		if err != nil {
			return result, err
		}
		return work(ctx, p.request.Cache, p.request.Scratch, req)
	}, err
}
