// Package graph runs steps side by side, each after those that it needs. It
// knows nothing of what they do.
package graph

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/internal/problem"
)

// Graph is a set of steps. The zero value is empty.
type Graph struct {
	byName map[string]*step
	// order has each step after its needs.
	order []*step
	// planning is the chain of steps whose needs are being found.
	planning []*step
}

type step struct {
	name  string
	needs []*step
	run   func(context.Context) error
	done  chan struct{}
	node  any
}

// Node is a step's result.
type Node[T any] struct{ value T }

// Value is valid in the steps that need this one, and after Run.
func (n *Node[T]) Value() T { return n.value }

// Work computes a step's result.
type Work[T any] func(context.Context) (T, error)

// Cycle is the error for steps that need each other. It ends with its first step.
type Cycle []string

func (c Cycle) Error() string {
	return "these steps need each other in a circle:\n    " + strings.Join(c, "\n    -> ")
}

// Add returns the step of that name, and calls plan the first time to make it.
// Each step that plan adds or asks for is needed by this one.
func Add[T any](g *Graph, name string, plan func() (Work[T], error)) (*Node[T], error) {
	s := g.byName[name]
	if i := slices.Index(g.planning, s); i >= 0 {
		var path Cycle
		for _, on := range append(g.planning[i:], s) {
			path = append(path, on.name)
		}
		return nil, problem.New("%w", path).
			Hint("a file that goes into an image cannot use that image's digest; move the digest to another file")
	}
	if s == nil {
		node := &Node[T]{}
		s = &step{name: name, done: make(chan struct{}), node: node}
		if g.byName == nil {
			g.byName = map[string]*step{}
		}
		g.byName[name] = s
		g.planning = append(g.planning, s)
		work, err := plan()
		g.planning = g.planning[:len(g.planning)-1]
		if err != nil {
			delete(g.byName, name)
			return nil, err
		}
		s.run = func(ctx context.Context) (err error) {
			node.value, err = work(ctx)
			return err
		}
		g.order = append(g.order, s)
	}
	if n := len(g.planning); n > 0 && !slices.Contains(g.planning[n-1].needs, s) {
		g.planning[n-1].needs = append(g.planning[n-1].needs, s)
	}
	return s.node.(*Node[T]), nil
}

// Step describes a step.
type Step struct {
	Name  string   `json:"name"`
	Needs []string `json:"needs"`
}

// Steps lists the steps, each after its needs.
func (g *Graph) Steps() []Step {
	steps := make([]Step, len(g.order))
	for i, s := range g.order {
		steps[i] = Step{s.name, []string{}}
		for _, need := range s.needs {
			steps[i].Needs = append(steps[i].Needs, need.name)
		}
	}
	return steps
}

// Run runs at most jobs steps at a time, and stops all at the first error.
func (g *Graph) Run(ctx context.Context, jobs int) error {
	group, ctx := errgroup.WithContext(ctx)
	slots := make(chan struct{}, max(1, jobs))
	for _, s := range g.order {
		group.Go(func() error {
			for _, need := range s.needs {
				select {
				case <-need.done:
				case <-ctx.Done():
					return context.Cause(ctx)
				}
			}
			select {
			case slots <- struct{}{}:
				defer func() { <-slots }()
			case <-ctx.Done():
				return context.Cause(ctx)
			}
			if ctx.Err() != nil { // select chooses at random when both cases are ready.
				return context.Cause(ctx)
			}
			run := s.run
			s.run = nil // What only the step refers to can then be freed.
			err := run(ctx)
			if err == nil {
				close(s.done)
			}
			return err
		})
	}
	return group.Wait()
}
