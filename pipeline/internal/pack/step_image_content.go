package pack

import (
	"context"
	"errors"
	"slices"

	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/graph"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/spec/workspace"
)

// filler fills in a platform's files and packages, and where they came from.
// It returns the digests of what was fetched.
type filler func(context.Context, *Platform) (fetched map[string]bool, err error)

// imageContent plans what an image adds to its base.
func (p *Plan) imageContent(v read.Variant, declared *workspace.Image) (filler, error) {
	parts, err := read.ImageParts(v.Workspace, v.Component, declared)
	if err != nil {
		return nil, err
	}
	items := read.ItemsOf(parts)
	contents, err := p.knownFiles(items)
	if err != nil {
		return nil, err
	}
	var run *graph.Node[specRun]
	takesBuilt := slices.ContainsFunc(parts, func(part read.ImagePart) bool { return part.Built != "" })
	if declared.RunsSpec() {
		if run, err = p.runSpecFor(v, declared); err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context, platform *Platform) (map[string]bool, error) {
		files, err := contents(ctx)
		if err != nil {
			return nil, err
		}
		gathered := imageFiles{cache: p.request.Cache, arch: v.Arch()}
		if run != nil {
			platform.Environment = run.Value().Environment
			for _, source := range v.RootSources() {
				platform.Local[source] = p.request.Sources.Pin(source)
			}
		}
		if takesBuilt {
			gathered.built = run.Value().Trees
			platform.recordOrigins(v.Workspace, run.Value().given, run.Value().contents)
		}
		platform.recordOrigins(v.Workspace, items, files)
		if err := gathered.addParts(ctx, parts, files); err != nil {
			return nil, err
		}
		if err := gathered.install(ctx, platform.Base, p.request.Scratch); err != nil {
			return nil, err
		}
		platform.Files = gathered.files
		for _, pkg := range gathered.packages {
			platform.Packages = append(platform.Packages, pkg.Package)
		}
		fetched := map[string]bool{}
		for i, item := range items {
			if item.URL != "" {
				fetched[files[i].Digest] = true
			}
		}
		return fetched, nil
	}, nil
}

func (platform *Platform) recordOrigins(w *workspace.Workspace, items []read.Item, contents []store.File) {
	for i, item := range items {
		if item.URL != "" {
			platform.Sources[read.SourceName(w, item.URL)] = contents[i].Digest
		} else if item.Mode.IsRegular() && item.Image == "" {
			platform.Local["file:"+item.From(w)] = contents[i].Digest
		}
	}
}

// runSpecFor plans the run of a spec that an image takes something from.
func (p *Plan) runSpecFor(v read.Variant, image *workspace.Image) (*graph.Node[specRun], error) {
	run, err := p.runSpec(v)
	if cycle, ok := errors.AsType[graph.Cycle](err); ok && slices.Contains(cycle, "image "+image.Name) {
		return nil, image.Pos.Errorf("image %s takes what its spec builds, so that spec cannot be given the image or its digest; %w", image.Name, cycle).
			Hint("move the file that holds the image or its digest to a component of its own")
	}
	return run, err
}
