// Package pack makes a release's RPMs and images in the cache. Its steps are
// artifacts, which a graph runs side by side. Rendering is a step too, because
// a template may hold an image's digest.
package pack

import (
	"context"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/graph"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmbuild"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Wanted says what to make.
type Wanted struct {
	Components   []*workspace.Component
	RPMs, Images bool
	// SourceRPMs are made beside the RPMs, also beside those that are reused.
	SourceRPMs bool
}

// Has reports whether a component is among the wanted ones.
func (w Wanted) Has(name string) bool {
	return slices.ContainsFunc(w.Components, func(c *workspace.Component) bool { return c.Name == name })
}

// Request is what to make, and what with.
type Request struct {
	Release *read.Release
	Wanted
	// ExtraImages names images to make besides those of the components.
	ExtraImages []string
	Sources     read.Sources
	Cache       *store.Store
	Scratch     string
	Jobs        int
	// Reused is taken as it is: no script runs for it, and no source is fetched.
	Reused read.Reused
	// Unreused has, by component, the digests of the releases that have it with the same inputs, but cannot be reused.
	Unreused map[string][]string
	// Rebuild runs every spec, whatever the cache has.
	Rebuild bool
	// NoCheck skips each spec's %check.
	NoCheck bool
	// NoDeps leaves BuildRequires unchecked.
	NoDeps bool
	// Earlier, if set, returns what an earlier build may have made of an image's inputs.
	Earlier func(ctx context.Context, name string) (oci.Earlier, error)
	// Published, if set, finishes an image from its platforms, with the digest that the same content has under its tag.
	Published func(ctx context.Context, name, tag string, assembled []*oci.Artifact) (*oci.Artifact, error)
}

// Plan is the steps for a request. Making a plan does no work.
type Plan struct {
	request Request
	graph   graph.Graph

	images   []*graph.Node[*Image]
	rendered []*graph.Node[*Rendered]
	archives []*graph.Node[store.File]
	runs     []*graph.Node[specRun]
	builds   []plannedBuild
	// NewImages names the images that are to be made.
	NewImages []string
	// Warnings are things to know that do not stop a build.
	Warnings []error
}

type plannedBuild struct {
	variant read.Variant
	// run is nil if no RPM is to be made.
	run *graph.Node[specRun]
	// source is nil if no source RPM is.
	source *graph.Node[rpmbuild.Source]
}

// NewPlan plans the wanted artifacts, and all that they need.
func NewPlan(request Request) (*Plan, error) {
	p := &Plan{request: request}
	for _, c := range request.Components {
		if err := p.addComponent(c); err != nil {
			return nil, err
		}
	}
	for _, v := range request.Reused.Taken {
		p.builds = append(p.builds, plannedBuild{variant: v})
	}
	for _, name := range request.ExtraImages {
		if _, err := p.image(name); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *Plan) workspace() *workspace.Workspace { return p.request.Release.Workspace() }

func (p *Plan) addComponent(c *workspace.Component) error {
	variants, err := p.request.Release.Variants(c)
	if err != nil {
		return err
	}
	if first := p.request.Release.First(c); p.request.RPMs && first.Root == nil {
		warnings, err := rpmbuild.Vet(first.Spec)
		if err != nil {
			return err
		}
		p.Warnings = append(p.Warnings, warnings...)
	}
	for _, image := range c.Manifest.Images {
		if !p.request.Images {
			break
		}
		if _, err := p.image(image.Name); err != nil {
			return err
		}
	}
	for _, v := range variants {
		if err := p.addCarriedImages(v); err != nil {
			return err
		}
		build := plannedBuild{variant: v}
		if p.packs(v) {
			if build.run, err = p.runSpec(p.request.Release.Serving(v, v.Component)); err != nil {
				return err
			}
		}
		if err := p.addSourceRPM(&build, variants); err != nil {
			return err
		}
		p.builds = append(p.builds, build)
	}
	return p.addTemplates(c)
}

// addCarriedImages plans the images that a variant's RPMs carry, where only images are wanted.
func (p *Plan) addCarriedImages(v read.Variant) error {
	if p.request.RPMs {
		return nil
	}
	given, _ := read.ForRPM(v.Workspace, v.Component) // A missing source stops only the RPMs.
	for _, item := range given.Sources {
		if item.Image == "" {
			continue
		}
		if _, err := p.image(item.Image); err != nil {
			return err
		}
	}
	return nil
}

// packs reports whether a variant's RPMs are to be made. A component with images may have none.
func (p *Plan) packs(v read.Variant) bool {
	if _, reused := p.request.Reused.RPMs[v]; reused {
		return false
	}
	c := v.Component
	return p.request.RPMs && p.request.Has(c.Name) && (c.HasFiles() || len(c.Manifest.Images) == 0)
}

// Steps lists what Run would do.
func (p *Plan) Steps() []graph.Step { return p.graph.Steps() }

// shown adds a step that the user sees while it runs.
func shown[T any](p *Plan, name string, plan func() (graph.Work[T], error)) (*graph.Node[T], error) {
	return graph.Add(&p.graph, name, func() (graph.Work[T], error) {
		work, err := plan()
		return func(ctx context.Context) (result T, err error) {
			err = progress.Do(ctx, name, func(ctx context.Context) (err error) {
				result, err = work(ctx)
				return err
			})
			return result, err
		}, err
	})
}

// variantSuffix tells steps apart when there is more than one distribution or architecture.
func (p *Plan) variantSuffix(v read.Variant) string {
	if len(p.request.Release.Workspaces) == 1 {
		return ""
	}
	return " (" + strings.TrimSpace(v.Dist+" "+v.Arch().Go) + ")"
}

func appendOnce[T any](nodes []*graph.Node[T], node *graph.Node[T]) []*graph.Node[T] {
	if slices.Contains(nodes, node) {
		return nodes
	}
	return append(nodes, node)
}

func values[T any](nodes []*graph.Node[T]) []T {
	all := make([]T, len(nodes))
	for i, node := range nodes {
		all[i] = node.Value()
	}
	return all
}

// Run runs the steps.
func (p *Plan) Run(ctx context.Context) (*Artifacts, error) {
	if err := p.graph.Run(ctx, p.request.Jobs); err != nil {
		return nil, err
	}
	artifacts := &Artifacts{Wanted: p.request.Wanted, Images: values(p.images), Rendered: values(p.rendered), Carried: values(p.archives)}
	artifacts.runs = values(p.runs)
	for _, planned := range p.builds {
		build := &Build{Variant: planned.variant, Reused: p.request.Reused.RPMs[planned.variant]}
		if planned.run != nil {
			build.RPMs = planned.run.Value().Packages
			build.Environment = planned.run.Value().Environment
			build.AfterInstall = planned.run.Value().AfterInstall
			build.Sources = planned.run.Value().sources
		}
		if planned.source != nil {
			build.SourceRPM = new(planned.source.Value())
		}
		artifacts.Builds = append(artifacts.Builds, build)
	}
	return artifacts, nil
}

// Covers reports whether all that other wants is wanted.
func (w Wanted) Covers(other Wanted) bool {
	lacks := func(c *workspace.Component) bool { return !w.Has(c.Name) }
	return (w.RPMs || !other.RPMs) && (w.Images || !other.Images) && !slices.ContainsFunc(other.Components, lacks)
}
