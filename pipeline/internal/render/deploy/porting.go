package deploy

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/internal/jinja"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/yamlfile"
)

// porter finds what ansible-core 2.19 reads differently in one file.
type porter struct {
	*observer
	file *File
	env  *jinja.Env
}

// porting adds the differences in the files of variables, of tasks and of plays.
// One host stands for all, since a value's type seldom depends on the host.
func (o *observer) porting(site Site, host string, chosen []*File, alone bool) {
	dynamic := o.dynamicNames()
	for _, f := range chosen {
		variables := (f.Role != nil || alone) && f.HoldsVariables()
		if variables && !jinja.IsTemplate(f.Text) || !variables && !f.mayHoldTasks(alone) {
			continue
		}
		h, err := o.OnFile(site, host, f, true)
		if err != nil {
			continue // Whoever reads the variables says if they do not parse.
		}
		p := porter{o, f, h.beforeDeploy(dynamic)}
		if variables {
			p.variables(o.parsed(f))
		} else {
			p.tasks(o.parsed(f), true)
		}
	}
}

// mayHoldTasks picks a role's tasks, and playbooks.
func (f *File) mayHoldTasks(alone bool) bool {
	if f.Part != "" {
		return f.isYAML() && (f.Part == "tasks" || f.Part == "handlers")
	}
	return f.isYAML() && !f.isManifest() && (alone || strings.Contains(f.Text, "hosts:"))
}

func (f *File) isYAML() bool { return slices.Contains([]string{".yml", ".yaml"}, path.Ext(f.Name)) }

// parsed returns a file's YAML, or nil if it has none.
func (o *observer) parsed(f *File) *yaml.Node {
	root, done := o.roots[f]
	if !done {
		root, _ = yamlfile.ParseOne(f.Path, f.Text)
		o.roots[f] = root
	}
	return root
}

// dynamicNames returns the variables that a play may set as it runs, over a role's
// value. It errs towards too many: any key in a task counts.
func (o *observer) dynamicNames() map[string]bool {
	names := map[string]bool{}
	var visit func(n *yaml.Node)
	visit = func(n *yaml.Node) {
		for _, item := range yamlfile.Items(n) {
			visit(item)
		}
		for _, p := range yamlfile.Pairs(n) {
			names[p.Key.Value] = true
			switch moduleName(p.Key.Value) {
			case "register", "loop_var", "set_fact":
				for word := range strings.FieldsSeq(p.Value.Value) {
					name, _, _ := strings.Cut(word, "=")
					names[name] = true
				}
			}
			visit(p.Value)
		}
	}
	for _, f := range o.Files {
		included := f.Role != nil && f.HoldsVariables() && !isMain(f.Name, f.Role.Dir, f.Part)
		if included || f.Part == "meta" || f.mayHoldTasks(false) || strings.Contains(f.Name, "/group_vars/") || strings.Contains(f.Name, "/host_vars/") {
			visit(o.parsed(f))
		}
	}
	return names
}

// beforeDeploy returns a lenient environment with the variables that no task changes.
func (h *Host) beforeDeploy(dynamic map[string]bool) *jinja.Env {
	return &jinja.Env{Unsure: func(string) {}, Lookup: func(name string) (any, bool, error) {
		if defined, err := h.scope.Eval("{{ vars['" + name + "'] is defined }}"); defined != true && err == nil {
			return nil, false, nil
		}
		value, err := h.scope.Var(name)
		if err != nil || dynamic[name] {
			value = jinja.Unknown
		}
		return value, true, nil
	}}
}

func (p porter) add(n *yaml.Node, change jinja.Change, name string) {
	if change != jinja.Unchanged {
		at := p.locate(problem.Pos{File: p.file.Path, Line: n.Line})
		p.view.Unported = append(p.view.Unported, Unported{at, change, name})
	}
}

// eachString visits the values under n that Ansible renders.
func eachString(n *yaml.Node, visit func(*yaml.Node)) {
	if n == nil || n.Tag == "!unsafe" || strings.HasPrefix(n.Tag, "!vault") {
		return
	}
	for i, child := range n.Content {
		if n.Kind != yaml.MappingNode || i%2 == 1 {
			eachString(child, visit)
		}
	}
	if n.Kind == yaml.ScalarNode {
		visit(n)
	}
}

func (p porter) variables(mapping *yaml.Node) {
	for _, pair := range yamlfile.Pairs(mapping) {
		name := pair.Key.Value
		eachString(pair.Value, func(n *yaml.Node) {
			if change := p.env.ValueChange(n.Value); p.matters(name, change) {
				p.add(n, change, name)
			}
		})
	}
}

// matters reports whether a use of a variable could tell its two values apart.
func (p porter) matters(name string, change jinja.Change) bool {
	switch change {
	case jinja.TextForBoolean:
		return !p.isAlwaysFiltered(name, "bool")
	case jinja.TextForList, jinja.TextForMapping:
		// A role that asks whether it is a string is ready for both.
		return !p.isAlwaysFiltered(name, "from_yaml") && len(p.search(name, `\bNAME is (not )?string\b`)) == 0
	case jinja.NoneForText:
		// None prints as nothing, and is false as "" is.
		return len(p.search(name, `[^\w.]NAME\s*(\|\s*(length|count)\b|[=!]=\s*(''|"")|[~+]|\.\w+\()|[~+]\s*NAME\b\s*[^\s|]`)) > 0
	}
	return true
}

// isAlwaysFiltered reports whether a variable is used, and only ever through a filter.
func (p porter) isAlwaysFiltered(name, filter string) bool {
	uses := p.search(name, `\bNAME\b(:|\s+is (not )?defined|\s*(\|\s*(d|default)\([^()]*\)\s*)?\|\s*`+filter+`\b)?`)
	isFiltered := func(use string) bool { return strings.HasSuffix(use, filter) }
	return !slices.Contains(uses, name) && slices.ContainsFunc(uses, isFiltered)
}

// search returns the matches of a pattern, in which NAME stands for name, in all that Ansible may render.
func (p porter) search(name, pattern string) (found []string) {
	re := regexp.MustCompile(strings.ReplaceAll(pattern, "NAME", regexp.QuoteMeta(name)))
	for _, f := range p.Files {
		if f.Part != "files" && (f.Part != "" || f.isYAML()) && strings.Contains(f.Text, name) {
			found = append(found, re.FindAllString(f.Text, -1)...)
		}
	}
	return found
}
