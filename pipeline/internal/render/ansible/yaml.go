package ansible

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/yamlfile"
)

func (i *Inventory) readYAML(f File) error {
	root, err := parseData(f)
	if err != nil || root == nil {
		return err
	}
	if root.Kind != yaml.MappingNode {
		return position(f.Path, root).Errorf("the inventory is not a mapping of groups").Hint("start with `all:`, and put `hosts:` under it")
	}
	if plugin := yamlfile.Text(root, "plugin"); plugin != "" {
		return problem.In(f.Path, "inventory plugin %s runs only in Ansible", plugin).
			Hint("give the output of `ansible-inventory -i %s --list --yaml` instead", f.Path)
	}
	for _, p := range yamlfile.Pairs(root) {
		if err := i.readGroup(f.Path, i.group(p.Key.Value), p.Value); err != nil {
			return err
		}
	}
	return nil
}

func (i *Inventory) readGroup(path string, g *group, n *yaml.Node) error {
	if !yamlfile.IsNull(n) && n.Kind != yaml.MappingNode {
		return position(path, n).Errorf("group %s is not a mapping", g.name).Hint("put `hosts:`, `vars:` or `children:` under it")
	}
	for _, section := range yamlfile.Pairs(n) {
		var err error
		switch strings.ToLower(section.Key.Value) {
		case "vars":
			err = g.readVars(path, section.Value)
		case "hosts":
			err = eachEntry(path, section, func(p yamlfile.Pair) error {
				vars, err := varsOf(path, p.Value)
				if err != nil {
					return err
				}
				return i.addHosts(g, p.Key.Value, vars, position(path, p.Key))
			})
		case "children":
			err = eachEntry(path, section, func(p yamlfile.Pair) error {
				child := i.group(p.Key.Value)
				if err := i.readGroup(path, child, p.Value); err != nil {
					return err
				}
				return g.adopt(child, position(path, p.Key))
			})
		default:
			// Ansible warns and drops the key, which loses hosts or variables.
			err = position(path, section.Key).Errorf("group %s has the unknown key %q", g.name, section.Key.Value).
				Hint("%s", problem.Suggest(section.Key.Value, []string{"hosts", "vars", "children"}))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (g *group) readVars(path string, n *yaml.Node) error {
	vars, err := varsOf(path, n)
	if err != nil {
		return err
	}
	return g.setVars(vars)
}

// eachEntry visits a group's hosts or children, for which a single name may stand.
func eachEntry(path string, section yamlfile.Pair, visit func(yamlfile.Pair) error) error {
	switch n := section.Value; {
	case n.Kind == yaml.SequenceNode:
		return position(path, n).Errorf("%s is a list, not a mapping", section.Key.Value).Hint("write `name:` in place of `- name`")
	case n.Kind == yaml.ScalarNode && !yamlfile.IsNull(n):
		return visit(yamlfile.Pair{Key: n})
	}
	for _, p := range yamlfile.Pairs(section.Value) {
		if err := visit(p); err != nil {
			return err
		}
	}
	return nil
}

func position(path string, n *yaml.Node) problem.Pos { return problem.Pos{File: path, Line: n.Line} }
