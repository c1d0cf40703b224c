package ansible

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/jinja"
	"github.com/caasrel/caasrel/internal/problem"
)

// Scope resolves one host's variables, each when it is first used. It is for one goroutine.
type Scope struct {
	run      *run
	host     string
	vars     Vars
	resolved map[string]resolved
}

// resolved is a variable's value. locked is set if a lenient play has gone without a secret for it.
type resolved struct {
	value  any
	locked error
}

// reference is a variable of one scope.
type reference struct {
	scope *Scope
	name  string
}

// Var returns a variable with every template in it rendered.
func (s *Scope) Var(name string) (any, error) {
	value, found, err := s.lookup(name)
	if partly, ok := value.(partlyLocked); ok {
		value, err = s.needWhole(partly)
	}
	switch {
	case err != nil:
		return nil, s.explain(err, "variable "+name)
	case found:
		return value, nil
	case s.run.Lenient:
		s.run.markUnsure(name)
		return jinja.Unknown, nil
	}
	// The renderer makes the error, so that jinja.IsUndefined knows it.
	if _, err = new(jinja.Env{Lookup: nothing}).Value(problem.Pos{}, "{{ "+name+" }}"); !jinja.IsUndefined(err) {
		err = problem.New("%s is undefined", name).Hint("set it in the inventory, or with -e")
	}
	return nil, s.explain(err, "")
}

func nothing(string) (any, bool, error) { return nil, false, nil }

// Eval renders a string as a variable's value, such as "{{ a | default(b) }}".
func (s *Scope) Eval(text string) (any, error) {
	value, err := s.env().Value(problem.Pos{}, text)
	return value, s.explain(err, "")
}

// Template renders a file as Ansible's template module does. include may be nil.
func (s *Scope) Template(f File, include func(name string) (File, error)) (string, error) {
	env := s.env()
	if include != nil {
		env.Include = func(name string) (string, string, error) {
			included, err := include(name)
			return included.Path, included.Text, err
		}
	}
	env.Lookup = func(name string) (any, bool, error) {
		value, found, err := s.lookup(name)
		if !found && err == nil && name == "ansible_managed" {
			return "Ansible managed", true, nil
		}
		return value, found, err
	}
	text, err := env.File(problem.Pos{File: f.Path, Line: 1}, f.Text)
	return text, s.explain(err, "")
}

// Unsure returns, sorted, what lenient rendering could not know so far.
func (s *Scope) Unsure() []string { return slices.Sorted(maps.Keys(s.run.unsure)) }

func (s *Scope) env() *jinja.Env {
	env := &jinja.Env{Lookup: s.lookup, Templated: func(name string) bool {
		v, found := s.vars.byName[name]
		if found {
			_, found = v.value.(template)
		}
		return found
	}}
	if s.run.Lenient {
		env.Unsure = s.run.markUnsure
	}
	return env
}

func (s *Scope) lookup(name string) (any, bool, error) {
	r := s.run
	if known, done := s.resolved[name]; done {
		r.locked = cmp.Or(r.locked, known.locked)
		return known.value, true, nil
	}
	v, found := s.vars.byName[name]
	if !found {
		return nil, false, nil
	}
	self := reference{s, name}
	if start := slices.Index(r.resolving, self); start >= 0 {
		var chain []string
		for _, link := range r.resolving[start:] {
			chain = append(chain, link.name)
		}
		return nil, false, v.pos.Errorf("%s is defined by itself: %s -> %s", name, strings.Join(chain, " -> "), name).
			Hint("give one of these a value that does not use the others")
	}
	r.resolving = append(r.resolving, self)
	earlier := s.TakeLocked()
	value, err := mapLeaves(v.value, func(leaf any) (any, error) { return s.render(name, leaf) })
	if err == nil {
		value, err = s.forTemplate(value)
	}
	own := r.locked
	r.locked = cmp.Or(earlier, own)
	r.resolving = r.resolving[:len(r.resolving)-1]
	if err != nil {
		return nil, false, err
	}
	s.resolved[name] = resolved{value, own}
	return value, true, nil
}

func (s *Scope) render(name string, leaf any) (any, error) {
	switch leaf := leaf.(type) {
	case template:
		return s.env().Value(leaf.pos, leaf.text)
	case secret:
		return leaf.open(name), nil
	}
	return leaf, nil
}

// explain adds what was being rendered, and for which host.
func (s *Scope) explain(err error, what string) error {
	var parts []string
	if what != "" {
		parts = append(parts, "in "+what)
	}
	if s.host != "" {
		parts = append(parts, "for host "+s.host)
	}
	if err == nil || len(parts) == 0 {
		return err
	}
	return fmt.Errorf("%w (%s)", err, strings.Join(parts, ", "))
}
