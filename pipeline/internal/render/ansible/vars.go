package ansible

import (
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/internal/jinja"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/internal/yamlfile"
	"github.com/caasrel/caasrel/pipeline/internal/render/ansible/vaultfile"
)

const (
	unsafeTag = "!unsafe"
	vaultTag  = "!vault"
)

// Vars is the variables of one file, with their positions.
type Vars struct {
	names  []string
	byName map[string]variable
	// encrypted lists a role's files that only Ansible Vault can read.
	encrypted []string
}

// variable is a value as written: a jinja value whose leaves may be a template or a secret.
type variable struct {
	value any
	pos   problem.Pos
	items []problem.Pos
}

// template is a string that is rendered when it is first used.
type template struct {
	text string
	pos  problem.Pos
}

// ParseVars reads a YAML or JSON file of variables.
func ParseVars(f File) (*Vars, error) {
	if vaultfile.IsEncrypted(textfile.Clean([]byte(f.Text))) {
		return &Vars{encrypted: []string{f.Path}}, nil
	}
	root, err := parseData(f)
	if err != nil {
		return nil, err
	}
	return varsOf(f.Path, root)
}

// Names returns the variables' names in the order of the file.
func (v *Vars) Names() []string { return slices.Clone(v.names) }

// Pos returns the position of a variable's name.
func (v *Vars) Pos(name string) problem.Pos { return v.byName[name].pos }

// Items returns the position of each item, if the variable is a literal list.
func (v *Vars) Items(name string) []problem.Pos { return slices.Clone(v.byName[name].items) }

func (v *Vars) set(name string, value variable) {
	if v.byName == nil {
		v.byName = map[string]variable{}
	}
	if _, known := v.byName[name]; !known {
		v.names = append(v.names, name)
	}
	v.byName[name] = value
}

// merge lets other's variables replace v's. Mappings are replaced whole, as in Ansible.
func (v *Vars) merge(other *Vars) {
	if other == nil {
		return
	}
	for _, name := range other.names {
		v.set(name, other.byName[name])
	}
	v.encrypted = append(v.encrypted, other.encrypted...)
}

func varsOf(path string, n *yaml.Node) (*Vars, error) {
	if !yamlfile.IsNull(n) && n.Kind != yaml.MappingNode {
		return nil, position(path, n).Errorf("the variables are not a mapping").Hint("write each as `name: value`")
	}
	vars := &Vars{}
	for _, p := range yamlfile.Pairs(n) {
		v := variable{value: written(path, p.Value, false), pos: position(path, p.Key)}
		for _, item := range yamlfile.Items(p.Value) {
			v.items = append(v.items, position(path, item))
		}
		vars.set(p.Key.Value, v)
	}
	return vars, nil
}

// written converts a node, and gives each template its own line.
func written(path string, n *yaml.Node, unsafe bool) any {
	unsafe = unsafe || n.Tag == unsafeTag
	at := position(path, n)
	switch {
	case n.Tag == vaultTag || n.Tag == "!vault-encrypted":
		return secret{text: n.Value, pos: at}
	case n.Kind == yaml.SequenceNode:
		list := &jinja.List{}
		for _, item := range yamlfile.Items(n) {
			list.Items = append(list.Items, written(path, item, unsafe))
		}
		return list
	case n.Kind == yaml.MappingNode:
		dict := jinja.NewDict()
		for _, p := range yamlfile.Pairs(n) {
			dict.Set(jinja.FromYAML(p.Key), written(path, p.Value, unsafe))
		}
		return dict
	case n.Tag == unsafeTag:
		return n.Value
	case unsafe:
		return jinja.FromYAML(n)
	case n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		at.Line++ // A block's text starts below its marker.
	}
	return deferred(jinja.FromYAML(n), at)
}

// deferred marks the templates in a value.
func deferred(value any, at problem.Pos) any {
	marked, _ := mapLeaves(value, func(leaf any) (any, error) {
		if text, ok := leaf.(string); ok && jinja.IsTemplate(text) {
			return template{text, at}, nil
		}
		return leaf, nil
	})
	return marked
}

// mapLeaves copies lists and mappings, and passes all else through change.
func mapLeaves(value any, change func(any) (any, error)) (any, error) {
	switch v := value.(type) {
	case *jinja.List:
		list := &jinja.List{Tuple: v.Tuple}
		for _, item := range v.Items {
			item, err := mapLeaves(item, change)
			if err != nil {
				return nil, err
			}
			list.Items = append(list.Items, item)
		}
		return list, nil
	case *jinja.Dict:
		dict := jinja.NewDict()
		for _, key := range v.Keys() {
			item, _ := v.Get(key)
			item, err := mapLeaves(item, change)
			if err != nil {
				return nil, err
			}
			dict.Set(key, item)
		}
		return dict, nil
	}
	return change(value)
}

func integer(value any) (int, bool) {
	n, err := strconv.Atoi(jinja.Str(value))
	return n, err == nil
}
