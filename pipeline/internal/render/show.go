package render

import (
	"path"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/jinja"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
	"github.com/caasrel/caasrel/spec/workspace"
)

// VariablesName is the entry of Show's result that has resolved variables, as JSON.
const VariablesName = "variables.json"

// Selection says what to show: a File, or Components as they ship or as a Host gets them.
type Selection struct {
	Components       []*workspace.Component
	Site             deploy.Site
	Host, Role, File string
	// Whole adds the roles' other files.
	Whole bool
}

// Show returns a map from path to content. text may be nil for a File.
func Show(text *Text, what Selection) (map[string]string, error) {
	if text == nil {
		return showFile(nil, what)
	}
	tree, err := text.Tree()
	switch {
	case err != nil:
		return nil, err
	case what.File != "":
		return showFile(tree, what)
	case what.Host != "":
		return showHost(tree, what)
	}
	files := map[string]string{}
	for _, c := range what.Components {
		for _, f := range FilesOf(tree, []*workspace.Component{c}) {
			if f.Name != f.Path || f.Part == "defaults" || what.Whole && f.Role != nil {
				files[Name(c, f.Name)] = f.Text
			}
		}
	}
	return files, nil
}

func showFile(tree *deploy.Tree, what Selection) (map[string]string, error) {
	tree, f, err := FindFile(tree, what.File)
	if err != nil {
		return nil, err
	}
	h, err := tree.OnFile(what.Site, what.Host, f, false)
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

func chosenRoles(tree *deploy.Tree, what Selection) ([]*deploy.Role, error) {
	var roles []*deploy.Role
	var known []string
	for _, role := range tree.Roles {
		if !slices.Contains(workspace.Names(what.Components), role.Component) {
			continue
		}
		known = append(known, role.Name)
		if role.Name == what.Role || what.Role == "" && slices.Contains(tree.MainRoles(role.Component), role) {
			roles = append(roles, role)
		}
	}
	if len(roles) == 0 {
		return nil, problem.Usage("there is no role %q to render", what.Role).Hint("%s", problem.Suggest(what.Role, known))
	}
	return roles, nil
}

func showHost(tree *deploy.Tree, what Selection) (map[string]string, error) {
	roles, err := chosenRoles(tree, what)
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	all := jinja.NewDict()
	for _, role := range roles {
		h, err := tree.On(what.Site, what.Host, role, false)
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
			if !what.Whole || f.Part != "templates" {
				continue
			}
			name := strings.TrimSuffix(strings.TrimPrefix(f.Name, role.Dir+"/templates"), ".j2")
			if files[role.Name+name], err = h.Template(f); err != nil {
				return nil, err
			}
		}
	}
	object, err := jinja.JSON(all)
	files[VariablesName] = string(object)
	return files, err
}
