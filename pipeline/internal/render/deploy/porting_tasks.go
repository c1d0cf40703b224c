package deploy

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/internal/jinja"
	"github.com/caasrel/caasrel/internal/yamlfile"
)

// moduleName drops the collection from the name of one of Ansible's own modules.
func moduleName(key string) string {
	return strings.TrimPrefix(strings.TrimPrefix(key, "ansible.builtin."), "ansible.legacy.")
}

// tasks judges a list of tasks, blocks, plays or a play's roles. reached is false
// below a `when` that is known not to hold.
func (p porter) tasks(list *yaml.Node, reached bool) {
	for _, task := range yamlfile.Items(list) {
		reached := p.conditions("when", yamlfile.Get(task, "when"), reached)
		for _, pair := range yamlfile.Pairs(task) {
			switch key := moduleName(pair.Key.Value); {
			case key == "roles" || slices.Contains(taskLists, key):
				p.tasks(pair.Value, reached)
			case key == "changed_when" || key == "failed_when" || key == "until":
				p.conditions(key, pair.Value, reached)
			case key == "assert":
				p.conditions("that", yamlfile.Get(pair.Value, "that"), reached)
			case key == "vars":
				p.variables(pair.Value)
			case key == "set_fact":
				p.variables(pair.Value)
				p.booleanWords(pair.Value)
			case key == "loop" || key == "with_items":
				p.loop(task, key, pair.Value)
			}
		}
	}
}

// conditions judges one condition or a list of them, and reports whether all may hold.
func (p porter) conditions(keyword string, n *yaml.Node, reached bool) bool {
	if yamlfile.IsNull(n) {
		return reached
	}
	all := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		all = yamlfile.Items(n)
	}
	for _, c := range all {
		switch value := jinja.FromYAML(c).(type) {
		case nil:
		case bool:
			reached = reached && value
		case string:
			change, mayHold := p.env.ConditionChange(value, reached)
			p.add(c, change, keyword)
			reached = reached && mayHold
		case *jinja.List:
			// Ansible flattens the lists of some keywords, as anchors leave them.
		default:
			p.add(c, jinja.NotBoolean, keyword)
		}
	}
	return reached
}

// booleanWords finds the strings that the set_fact of 2.14 makes booleans of.
func (p porter) booleanWords(args *yaml.Node) {
	for _, pair := range yamlfile.Pairs(args) {
		name := pair.Key.Value
		text, _ := jinja.FromYAML(pair.Value).(string)
		if name != "cacheable" && p.env.IsBooleanWord(text) && p.matters(name, jinja.TextForBoolean) {
			p.add(pair.Value, jinja.TextForBoolean, name)
		}
	}
}

func (p porter) loop(task *yaml.Node, keyword string, items *yaml.Node) {
	if change := p.env.ValueChange(items.Value); keyword == "loop" && (change == jinja.BareRange || change == jinja.TextForList) {
		p.add(items, change, keyword)
	}
	for _, item := range yamlfile.Items(items) {
		for _, pair := range yamlfile.Pairs(item) {
			if strings.Join(strings.Fields(pair.Value.Value), "") == "{{omit}}" && passesOn(task, pair.Key.Value) {
				p.add(pair.Value, jinja.OmittedKey, "item."+pair.Key.Value)
			}
		}
	}
}

// passesOn reports whether a task that runs for every item gives a key of it to its module as it is.
func passesOn(task *yaml.Node, key string) (found bool) {
	bare := regexp.MustCompile(`^\{\{\s*item\.` + regexp.QuoteMeta(key) + `\s*\}\}$`)
	eachString(task, func(n *yaml.Node) { found = found || bare.MatchString(n.Value) })
	return found && yamlfile.Get(task, "when") == nil
}
