package ansible

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/caasrel/caasrel/internal/jinja"
	"github.com/caasrel/caasrel/internal/problem"
)

var (
	sectionLine = regexp.MustCompile(`^\[([^:\]\s]+)(?::(\w+))?\]\s*(?:#.*)?$`)
	childLine   = regexp.MustCompile(`^([^:\]\s]+)\s*(?:#.*)?$`)
)

// iniReader holds the state between the lines of an INI inventory.
type iniReader struct {
	inventory *Inventory
	group     *group
	kind      string
	pending   []mention
}

// mention is a use of a group that a later section has to declare.
type mention struct {
	name   string
	parent *group // nil for a :vars section
	pos    problem.Pos
}

func (i *Inventory) readINI(f File) error {
	r := iniReader{inventory: i, group: i.groups[ungrouped], kind: "hosts"}
	for n, line := range strings.Split(f.Text, "\n") {
		if err := r.line(strings.TrimSpace(line), problem.Pos{File: f.Path, Line: n + 1}); err != nil {
			return err
		}
	}
	if len(r.pending) > 0 {
		m := r.pending[0]
		return m.pos.Errorf("group %s is not declared", m.name).Hint("add a [%s] section, or correct the name", m.name)
	}
	return nil
}

func (r *iniReader) line(line string, at problem.Pos) error {
	if line == "" || line[0] == '#' || line[0] == ';' {
		return nil
	}
	if m := sectionLine.FindStringSubmatch(line); m != nil {
		return r.section(m[1], cmp.Or(strings.ToLower(m[2]), "hosts"), at)
	}
	switch {
	case line[0] == '[' && strings.HasSuffix(line, "]"):
		return at.Errorf("%s is not a valid section", line).Hint("write [group], [group:vars] or [group:children], with no spaces")
	case r.kind == "vars":
		name, value, ok := strings.Cut(line, "=")
		if !ok {
			return at.Errorf("a line of [%s:vars] has no =", r.group.name).Hint("write name=value")
		}
		vars := &Vars{}
		vars.set(strings.TrimSpace(name), iniValue(strings.TrimSpace(value), at))
		return r.group.setVars(vars)
	case r.kind == "children":
		return r.child(line, at)
	}
	return r.hosts(line, at)
}

func (r *iniReader) section(name, kind string, at problem.Pos) error {
	if kinds := []string{"hosts", "vars", "children"}; !slices.Contains(kinds, kind) {
		return at.Errorf("section [%s:%s] is of an unknown kind", name, kind).Hint("%s", problem.Suggest(kind, kinds))
	}
	if kind == "vars" && r.inventory.groups[name] == nil {
		r.pending = append(r.pending, mention{name: name, pos: at})
	}
	r.group = r.inventory.group(name)
	r.kind = kind
	if kind == "vars" {
		return nil
	}
	for _, m := range r.pending {
		if m.name == name && m.parent != nil {
			if err := m.parent.adopt(r.group, m.pos); err != nil {
				return err
			}
		}
	}
	r.pending = slices.DeleteFunc(r.pending, func(m mention) bool { return m.name == name })
	return nil
}

func (r *iniReader) child(line string, at problem.Pos) error {
	m := childLine.FindStringSubmatch(line)
	if m == nil {
		return at.Errorf("%q is not a group's name", line).Hint("list one group a line under [%s:children]", r.group.name)
	}
	if child := r.inventory.groups[m[1]]; child != nil {
		return r.group.adopt(child, at)
	}
	r.pending = append(r.pending, mention{m[1], r.group, at})
	return nil
}

func (r *iniReader) hosts(line string, at problem.Pos) error {
	words, ok := shellWords(line)
	if !ok || len(words) == 0 {
		return at.Errorf("the line ends inside a quote or after a backslash").Hint("close the quote, and keep each host on one line")
	}
	if words[0] == "---" || strings.HasSuffix(words[0], ":") {
		return at.Errorf("%q is not a host", words[0]).Hint("put a port after the colon; if this is YAML, end the file's name in .yaml")
	}
	vars := &Vars{}
	for _, word := range words[1:] {
		name, value, ok := strings.Cut(word, "=")
		if !ok {
			return at.Errorf("%q after host %s is not name=value", word, words[0]).Hint("quote a value that holds spaces")
		}
		vars.set(name, iniValue(value, at))
	}
	return r.inventory.addHosts(r.group, words[0], vars, at)
}

func iniValue(text string, at problem.Pos) variable {
	value, ok := jinja.Literal(text)
	// Python drops a comment after a literal. After plain text, it is part of the value.
	for end := 1; !ok && end < len(text); end++ {
		if text[end] == '#' {
			value, ok = jinja.Literal(strings.TrimSpace(text[:end]))
		}
	}
	if !ok {
		value = text
	}
	return variable{value: deferred(value, at), pos: at}
}

// shellWords splits as Python's shlex does, where even a # inside a word starts a comment.
func shellWords(line string) (words []string, ok bool) {
	var word strings.Builder
	var quote rune
	var started, escaped bool
	end := func() {
		if started {
			words = append(words, word.String())
		}
		word.Reset()
		started = false
	}
	for _, c := range line {
		switch {
		case escaped:
			if quote != 0 && c != quote && c != '\\' {
				word.WriteByte('\\')
			}
			word.WriteRune(c)
			escaped = false
		case c == '\\' && quote != '\'':
			escaped = true
			started = true
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			word.WriteRune(c)
		case c == '"' || c == '\'':
			quote = c
			started = true
		case c == '#':
			end()
			return words, true
		case unicode.IsSpace(c):
			end()
		default:
			word.WriteRune(c)
			started = true
		}
	}
	end()
	return words, quote == 0 && !escaped
}
