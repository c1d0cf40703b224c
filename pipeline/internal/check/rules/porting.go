package rules

import (
	"fmt"

	"github.com/caasrel/caasrel/internal/jinja"
)

const (
	failsTask   = "ansible-core 2.19 and later fail the task"
	staysString = "from ansible-core 2.19 on it stays a string"
)

// portingAdvice words each change. A message takes the name of the variable or keyword.
var portingAdvice = map[jinja.Change]Finding{
	jinja.TextForMapping: {
		Message: "%s is text that only Ansible before 2.19 turns into a mapping", Consequence: staysString + ", which has no keys",
		Fix: "make it one expression that gives the mapping, as with dict(keys | zip(values)) or combine",
	},
	jinja.TextForList: {
		Message: "%s is text that only Ansible before 2.19 turns into a list", Consequence: staysString + ", whose items are its characters",
		Fix: "make it one expression that gives the list, as with map, select or +",
	},
	jinja.TextForBoolean: {
		Message: "%s is text that only Ansible before 2.19 turns into a boolean", Consequence: staysString + `, and "False" counts as true`,
		Fix: "make it one expression that gives the boolean, or pass it through `| bool` wherever it is used",
	},
	jinja.NoneForText: {
		Message: "%s may print nothing, and is used as a string", Consequence: "from ansible-core 2.19 on it is then None",
		Fix: "add a branch that prints an empty string: {% else %}{{ '' }}",
	},
	jinja.BareRange: {
		Message: "%s is a range, which only Ansible before 2.19 turns into a list", Consequence: failsTask, Fix: "add `| list`",
	},
	jinja.NotBoolean: {
		Message: "a condition of `%s` has a result that is no boolean", Consequence: failsTask,
		Fix: "compare the value, or test it with `is truthy` or `| bool`; put a condition that holds \": \" in quotes",
	},
	jinja.EmbeddedTemplate: {
		Message: "a condition of `%s` is put together with {{ }}", Consequence: failsTask, Fix: "name the variables without the braces",
	},
	jinja.OmittedKey: {
		Message: "%s is omit, which only Ansible before 2.19 passes on from a loop", Consequence: failsTask,
		Fix: "add `| default(omit)` where the task uses it",
	},
}

// unported only warns, because such roles are right for a site that runs an earlier Ansible.
func unported(p *pass) {
	for _, u := range p.View.Unported {
		f := portingAdvice[u.Change]
		f.Message = fmt.Sprintf(f.Message, u.Name)
		p.add(u.Pos, nil, f)
	}
}
