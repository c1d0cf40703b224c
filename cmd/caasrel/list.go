package main

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caasrel/caasrel/internal/git"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/pipeline"
	"github.com/caasrel/caasrel/spec/workspace"
)

// summary is a component as list and show print it.
type summary struct {
	Name     string         `json:"name"`
	Package  string         `json:"package"`
	Epoch    int            `json:"epoch"`
	Version  string         `json:"version"`
	Release  string         `json:"release"`
	Upstream string         `json:"upstream"`
	Tag      string         `json:"tag"`
	Spec     string         `json:"spec"`
	Follows  string         `json:"follows,omitempty"`
	Dists    []string       `json:"dists,omitempty"`
	Enabled  bool           `json:"enabled"`
	State    pipeline.State `json:"state"`
	Changed  []string       `json:"changed,omitempty"`
	Packages []string       `json:"packages"`
	Images   []string       `json:"images"`
	Sources  []string       `json:"sources"`
	// Lua has the lines whose Lua may hide packages or sources.
	Lua []string `json:"lua,omitempty"`
	// BuildRoot is set if a build root builds it.
	BuildRoot bool `json:"buildRoot,omitempty"`

	evr string
}

func (a *app) repo(w *workspace.Workspace) git.Repo { return git.Repo{Dir: w.Root, Env: a.env} }

// states compares with base. With none it tries HEAD, and does without git if it must.
func (a *app) states(ctx context.Context, w *workspace.Workspace, base string) (pipeline.Changes, error) {
	report, err := pipeline.ChangesSince(ctx, a.optionsFor(w), cmp.Or(base, "HEAD"))
	if base == "" {
		return report, context.Cause(ctx)
	}
	for _, change := range report.Changes {
		if change.Err != nil {
			a.notef("the state of %s is unknown: %v", change.Component.Name, change.Err)
		}
	}
	return report, err
}

func addBaseFlag(cmd *cobra.Command, base *string) {
	cmd.Flags().StringVar(base, "base", "", "look for changes since `GITREF` (default: HEAD)")
}

func (a *app) summarise(w *workspace.Workspace, change pipeline.Change) summary {
	c := change.Component
	evr := c.Spec.Main().EVR()
	s := summary{
		Name: c.Name, Package: c.Package(), Version: evr.Version, Release: evr.Release, Upstream: c.Upstream.Text, Tag: c.Tag,
		Spec: a.shorten(c.Spec.Path), Follows: c.Manifest.Follows, Enabled: slices.Contains(w.Components, c),
		Packages: []string{}, Images: []string{}, Sources: []string{}, evr: evr.String(),
		State: change.State, Changed: change.Inputs, BuildRoot: c.WantsRoot, Dists: c.Manifest.Dists,
	}
	s.Epoch, _ = strconv.Atoi(evr.Epoch)
	for _, pkg := range c.Spec.Packages {
		if pkg.Files != nil {
			s.Packages = append(s.Packages, pkg.Name)
		}
	}
	for _, image := range c.Manifest.Images {
		s.Images = append(s.Images, image.Name+":"+image.Tag)
	}
	for _, at := range c.Spec.Lua {
		s.Lua = append(s.Lua, a.shorten(at.String()))
	}
	urls, bases := c.Remotes()
	for _, source := range append(urls, bases...) {
		s.Sources = append(s.Sources, redact.Message(redact.WithoutUser(source)))
	}
	return s
}

func (a *app) listCommand() *cobra.Command {
	var all bool
	var base string
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the components and their versions",
		Example: "  caasrel list\n  caasrel list --base origin/main",
		Args:    cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			w, err := a.openWorkspace(ctx, reading)
			if err != nil {
				return err
			}
			states, err := a.states(ctx, w, base)
			if err != nil {
				return err
			}
			components, unreadable := w.Select(nil)
			if all {
				components = w.All()
			}
			list, rows := []summary{}, [][]string{{"NAME", "PACKAGE", "VERSION", "IMAGES", "STATE"}}
			for _, c := range components {
				s := a.summarise(w, states.Of(c))
				list, rows = append(list, s), append(rows, []string{s.Name, s.Package, s.evr, strconv.Itoa(len(s.Images)), s.remark()})
			}
			if len(list) == 0 {
				return unreadable
			}
			return cmp.Or(a.result(list, func() { a.table(rows) }), unreadable)
		}),
	}
	a.addWorkspaceFlags(cmd)
	addBaseFlag(cmd, &base)
	cmd.Flags().BoolVar(&all, "all", false, "include the components that the values leave out")
	return cmd
}

func (s summary) remark() string {
	if !s.Enabled {
		return "not chosen"
	}
	var remarks []string
	if s.State != pipeline.Unchanged && s.State != pipeline.Unknown {
		remarks = append(remarks, string(s.State))
	}
	if len(s.Dists) > 0 {
		remarks = append(remarks, "only for "+strings.Join(s.Dists, " "))
	}
	if s.Follows != "" {
		remarks = append(remarks, "follows "+s.Follows)
	}
	return strings.Join(remarks, ", ")
}

func (a *app) showCommand() *cobra.Command {
	var base string
	cmd := &cobra.Command{
		Use:     "show NAME",
		Short:   "Show one component",
		Example: "  caasrel show kubernetes --json",
		Args:    cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			w, err := a.openWorkspace(ctx, reading)
			if err != nil {
				return err
			}
			found, err := w.FindAll(args[0])
			if err != nil {
				return err
			}
			states, err := a.states(ctx, w, base)
			if err != nil {
				return err
			}
			var summaries []summary
			for _, c := range found {
				s := a.summarise(w, states.Of(c))
				summaries = append(summaries, s)
				for _, at := range s.Lua {
					a.notef("warning: %s: Lua is not run, so any package or source that it prints is not shown", at)
				}
			}
			printAll := func() {
				for i, c := range found {
					if i > 0 {
						a.printf("\n")
					}
					a.printComponent(c, summaries[i])
				}
			}
			if len(found) > 1 {
				return a.result(summaries, printAll)
			}
			return a.result(summaries[0], printAll)
		}),
	}
	a.addWorkspaceFlags(cmd)
	addBaseFlag(cmd, &base)
	return cmd
}

func (a *app) printComponent(c *workspace.Component, s summary) {
	var rows [][]string
	for _, row := range [][]string{
		{"name", s.Name}, {"package", s.Package}, {"version", s.evr}, {"tag", s.Tag}, {"spec", s.Spec},
		{"upstream", s.Upstream + " (" + a.shorten(c.Upstream.Pos.String()) + ")"},
		{"release", c.Release.Text + " (" + a.shorten(c.Release.Pos.String()) + ")"},
		{"state", s.remark()}, {"changed", strings.Join(s.Changed, "\n\t")}, {"rpms", strings.Join(s.Packages, "\n\t")},
		{"images", strings.Join(s.Images, "\n\t")}, {"sources", strings.Join(s.Sources, "\n\t")},
	} {
		if row[1] != "" {
			rows = append(rows, row)
		}
	}
	a.table(rows)
}
