package pipeline

import (
	"context"
	"slices"

	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/graph"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmbuild"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Wants says what to make.
type Wants struct {
	Components   []*workspace.Component
	RPMs, Images bool
}

// Plan is the steps for some wants. Making a plan does no work.
type Plan struct {
	*Session
	graph graph.Graph
	wants Wants

	images   []*graph.Node[*Image]
	rendered []*graph.Node[*Rendered]
	prints   []*graph.Node[*fingerprint]
	builds   []plannedBuild
	// Warnings are things to know that do not stop a build.
	Warnings []error
}

type plannedBuild struct {
	variant
	node *graph.Node[rpmbuild.Result]
}

// Rendered is a template's output.
type Rendered struct {
	*workspace.Template
	File store.File
}

// NewPlan plans the wanted artifacts, and all that they need.
func (s *Session) NewPlan(wants Wants) (*Plan, error) {
	p := &Plan{Session: s, wants: wants}
	for _, c := range wants.Components {
		if err := p.addComponent(c); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *Plan) addComponent(c *workspace.Component) error {
	variants, err := p.variants(c)
	if err != nil {
		return err
	}
	if p.wants.RPMs {
		warnings, err := rpmbuild.Vet(c.Spec)
		if p.Warnings = append(p.Warnings, warnings...); err != nil {
			return err
		}
	}
	for _, image := range c.Manifest.Images {
		if p.wants.Images {
			if _, err := p.image(image.Name); err != nil {
				return err
			}
		}
	}
	for i, v := range variants {
		if _, err := p.fingerprint(v); err != nil {
			return err
		}
		if p.packs(v.Component) && (i == 0 || v.Spec.Main().Tag("buildarch") != "noarch") {
			if _, err := p.runSpec(v); err != nil {
				return err
			}
		}
	}
	return p.addTemplates(c)
}

// packs reports whether a component's RPMs are wanted. One with images may have none.
func (p *Plan) packs(c *workspace.Component) bool {
	hasFiles := slices.ContainsFunc(c.Spec.Packages, func(pkg *spec.Package) bool { return pkg.Files != nil })
	return p.wants.RPMs && slices.Contains(workspace.Names(p.wants.Components), c.Name) && (hasFiles || len(c.Manifest.Images) == 0)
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

// remember adds a node to a list, once.
func remember[T any](list *[]*graph.Node[T], node *graph.Node[T], err error) (*graph.Node[T], error) {
	if err == nil && !slices.Contains(*list, node) {
		*list = append(*list, node)
	}
	return node, err
}

func values[T any](nodes []*graph.Node[T]) []T {
	all := make([]T, len(nodes))
	for i, node := range nodes {
		all[i] = node.Value()
	}
	return all
}

// Made is what a plan made. All of it is in the cache, and nothing is published.
type Made struct {
	Wants    Wants
	Images   []*Image
	RPMs     []RPM
	Rendered []*Rendered

	prints  []*fingerprint
	shipped *Shipped
	// published is set if the registry has every tag already.
	published bool
}

// RPM is one package of a component.
type RPM struct {
	Component string
	rpmbuild.Built
}

// Run runs the steps.
func (p *Plan) Run(ctx context.Context) (*Made, error) {
	if err := p.graph.Run(ctx, p.Jobs); err != nil {
		return nil, err
	}
	made := &Made{Wants: p.wants, Images: values(p.images), Rendered: values(p.rendered), prints: values(p.prints)}
	for _, b := range p.builds {
		for _, built := range b.node.Value().Packages {
			// Each architecture's build makes the noarch subpackages again.
			if !slices.ContainsFunc(made.RPMs, func(r RPM) bool { return r.FileName() == built.FileName() }) {
				made.RPMs = append(made.RPMs, RPM{b.Name, built})
			}
		}
	}
	return made, nil
}
