package pipeline

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/jinja"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/render/ansible"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
	"github.com/caasrel/caasrel/spec/workspace"
)

// VariablesName is the entry of Show's result that has resolved variables, as JSON.
const VariablesName = "variables.json"

// Showing says what to render: a File, or Components as they ship or as a Host gets them.
type Showing struct {
	Components       []*workspace.Component
	Site             deploy.Site
	Host, Role, File string
	// Whole adds the roles' other files. Placeholders stand in for digests.
	Whole, Placeholders bool
}

// Show returns a map from path to content. s may be nil for a File.
func (s *Session) Show(ctx context.Context, how Showing) (map[string]string, error) {
	if how.Site.Inventory == nil { // Not the example masters: a missing inventory must show.
		how.Site.Inventory, _ = ansible.LoadInventory(ctx, nil, nil)
	}
	show := func(shipped *Shipped) (map[string]string, error) {
		switch {
		case how.File != "":
			return showFile(shipped, how)
		case how.Host != "":
			return showHost(shipped, how)
		}
		return s.showShipped(shipped, how), nil
	}
	if s == nil {
		return show(nil)
	} else if !how.Placeholders {
		return s.withDigests(ctx, show)
	}
	shipped, err := s.Shipped(nil)
	if err != nil {
		return nil, err
	}
	return show(shipped)
}

// releaseName returns COMPONENT/PATH for a shipped file.
func (s *Session) releaseName(f *deploy.File) string {
	c, _ := s.Workspace().Find(f.Component)
	name, _ := filepath.Rel(c.Dir, f.Name)
	return path.Join(c.Name, path.Clean("/"+name))
}

func (s *Session) showShipped(shipped *Shipped, how Showing) map[string]string {
	files := map[string]string{}
	for _, f := range shipped.Of(how.Components) {
		if f.Name != f.Path || f.Part == "defaults" || how.Whole && f.Role != nil {
			files[s.releaseName(f)] = f.Text
		}
	}
	return files
}

func showFile(shipped *Shipped, how Showing) (map[string]string, error) {
	tree, f, err := shipped.findFile(how.File)
	if err != nil {
		return nil, err
	}
	h, err := tree.OnFile(how.Site, how.Host, f, false)
	if err != nil {
		return nil, err
	}
	if !f.HoldsVariables() {
		text, err := h.Template(f)
		return map[string]string{strings.TrimSuffix(path.Base(f.Name), ".j2"): text}, err
	}
	variables, err := h.Variables()
	if err != nil {
		return nil, err
	}
	object, err := jinja.JSON(variables)
	return map[string]string{VariablesName: string(object)}, err
}

func showHost(shipped *Shipped, how Showing) (map[string]string, error) {
	var roles []*deploy.Role
	var known []string
	for _, role := range shipped.Roles {
		if slices.Contains(workspace.Names(how.Components), role.Component) {
			if known = append(known, role.Name); role.Name == how.Role || how.Role == "" && slices.Contains(shipped.MainRoles(role.Component), role) {
				roles = append(roles, role)
			}
		}
	}
	if len(roles) == 0 {
		return nil, problem.Usage("there is no role %q to render", how.Role).Hint("%s", problem.Suggest(how.Role, known))
	}
	files, all := map[string]string{}, jinja.NewDict()
	for _, role := range roles {
		h, err := shipped.On(how.Site, how.Host, role, false)
		if err != nil {
			return nil, err
		}
		variables, err := h.Variables()
		if err != nil {
			return nil, err
		}
		for _, name := range variables.Keys() {
			value, _ := variables.Get(name)
			all.Set(name, value)
		}
		for _, f := range role.Files {
			if name := strings.TrimSuffix(strings.TrimPrefix(f.Name, role.Dir+"/templates"), ".j2"); how.Whole && f.Part == "templates" {
				if files[role.Name+name], err = h.Template(f); err != nil {
					return nil, err
				}
			}
		}
	}
	object, err := jinja.JSON(all)
	files[VariablesName] = string(object)
	return files, err
}
