package jinja

import (
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
)

// run is the state of one render.
type run struct {
	env         *Env
	dialect     dialect
	at          problem.Pos
	line, steps int
	// depth counts the open blocks and calls, and operands the expressions that wait for a value.
	depth, operands int
	scope           *scope
	out             *output
	guess           guess
}

// output also records what Env.Value needs to choose the result's type.
type output struct {
	strings.Builder
	pieces   int
	last     any
	variable bool // the last piece is a bare variable
	verbatim bool // the last piece comes from a filter such as to_json
	isRange  bool // the last piece is a call of range
	nones    int  // the pieces that are None
	built    bool // a piece is a string that this template made
}

type scope struct {
	names  *Dict
	parent *scope
}

func newScope(parent *scope) *scope { return &scope{NewDict(), parent} }

func (r *run) spend(steps int) {
	if r.steps += steps; r.steps > MaxSteps {
		panic(tooMuch("the number of steps", MaxSteps))
	}
}

func (r *run) write(s string) {
	checkSize(r.out.Len() + len(s))
	r.out.WriteString(s)
	r.out.pieces++
}

func (r *run) within(s *scope, f func()) {
	outer := r.scope
	r.scope = s
	f()
	r.scope = outer
}

func (r *run) capture(s *scope, body []statement) string {
	outer, inner := r.out, &output{}
	r.out = inner
	r.within(s, func() { r.exec(body) })
	r.out = outer
	return inner.String()
}

func (r *run) exec(body []statement) {
	checkDepth(r.depth)
	r.depth++
	for i := range body {
		r.spend(1)
		r.line = body[i].line
		r.statement(&body[i])
	}
	r.depth--
}

func (r *run) statement(s *statement) {
	switch s.tag {
	case "text":
		r.write(s.text)
		r.out.built = true
	case "print":
		r.print(s.value)
	case "raw":
		r.exec(s.body)
	case "if":
		switch v := r.value(s.condition); {
		case r.vague(v) && r.guess == noGuess:
			r.write(Unknown)
			r.forget(s)
		case truth(v) && (!r.vague(v) || r.guess == guessTrue):
			r.exec(s.body)
		case len(s.otherwise) == 0:
		case s.otherwise[0].isElif:
			r.line = s.otherwise[0].line
			r.statement(&s.otherwise[0])
		default:
			r.exec(s.otherwise)
		}
	case "for":
		r.loop(s)
	case "set":
		r.assign(s.target, r.eval(s.value))
	case "capture", "filter":
		inner := newScope(r.scope)
		inner.names.Set(captured, r.capture(newScope(r.scope), s.body))
		var v any
		r.within(inner, func() { v = r.value(s.value) })
		if s.tag == "filter" {
			r.write(str(v))
		} else {
			r.assign(s.target, v)
		}
	case "with":
		inner := newScope(r.scope)
		for _, b := range s.names {
			inner.names.Set(b.name, r.eval(b.value))
		}
		r.within(inner, func() { r.exec(s.body) })
	case "macro":
		r.scope.names.Set(s.text, r.macro(s))
	default:
		r.include(s)
	}
}

// forget makes unknown what the untaken branches of an `if` might have set.
func (r *run) forget(s *statement) {
	for _, inner := range slices.Concat(s.body, s.otherwise) {
		if inner.tag == "if" {
			r.forget(&inner)
		} else if inner.tag != "for" && inner.target != nil {
			r.assign(inner.target, Unknown)
		}
	}
}

func (r *run) print(e *expr) {
	for e.kind == choiceExpr {
		e = r.choose(e)
	}
	v := r.settle(r.eval(e), 0)
	if v == nil {
		r.write("")
		r.out.nones++
	} else {
		r.write(str(v))
	}
	r.out.built = r.out.built || is[string](v) && e.buildsText()
	r.out.isRange = e.calls("range")
	r.out.last, r.out.variable = v, e.kind == nameExpr
	r.out.verbatim = e.kind == filterExpr && slices.Contains([]string{"string", "to_json", "to_nice_json", "to_yaml", "to_nice_yaml"}, e.name)
}

func (r *run) assign(target *expr, v any) {
	switch target.kind {
	case nameExpr:
		r.scope.names.Set(target.name, v)
	case attrExpr:
		if ns := r.value(target.of); !r.unknown(ns) {
			dict(ns).Set(target.name, v)
		}
	default:
		if v = r.need(v); r.unknown(v) {
			v = list(slices.Repeat([]any{Unknown}, len(target.args)))
		}
		parts := items(v)
		if len(parts) != len(target.args) {
			panic(fail("cannot unpack %d values into %d names", len(parts), len(target.args)))
		}
		for i, t := range target.args {
			r.assign(t, parts[i])
		}
	}
}

func (r *run) loop(s *statement) {
	over := r.value(s.value)
	if r.vague(over) && r.guess != noGuess {
		over = list([]any{Unknown})
	}
	if r.vague(over) {
		r.write(Unknown)
		return
	}
	all := items(over)
	r.spend(len(all))
	if s.condition != nil {
		all = slices.DeleteFunc(all, func(item any) bool {
			var keep any
			r.within(newScope(r.scope), func() { r.assign(s.target, item); keep = r.value(s.condition) })
			if r.vague(keep) && r.guess == noGuess {
				r.write(Unknown)
				return true
			}
			return !truth(keep)
		})
	}
	if len(all) == 0 {
		r.within(newScope(r.scope), func() { r.exec(s.otherwise) })
	}
	for i, item := range all {
		r.spend(4)
		r.within(newScope(r.scope), func() {
			r.scope.names.Set("loop", &loopState{all, i})
			r.assign(s.target, item)
			r.exec(s.body)
		})
	}
}

// loopState is the `loop` variable.
type loopState struct {
	all []any
	i   int
}

func (l *loopState) Keys() []string {
	return []string{"index", "index0", "revindex", "revindex0", "first", "last", "length"}
}

func (l *loopState) Get(name string) (any, bool, error) {
	i, n := l.i, len(l.all)
	switch {
	case name == "previtem" && i > 0:
		return l.all[i-1], true, nil
	case name == "nextitem" && i+1 < n:
		return l.all[i+1], true, nil
	case name == "cycle":
		return &function{func(c *call) any { return c.arg(i%max(len(c.args), 1), "value") }}, true, nil
	}
	if k := slices.Index(l.Keys(), name); k >= 0 {
		return []any{i + 1, i, n - i, n - i - 1, i == 0, i == n-1, n}[k], true, nil
	}
	return nil, false, nil
}

func (r *run) macro(s *statement) *function {
	defining, at := r.scope, r.at
	return &function{func(c *call) any {
		if len(c.args) > len(s.names) {
			panic(fail("macro %s takes at most %d arguments", s.text, len(s.names)))
		}
		inner, caller := newScope(defining), r.at
		r.at = at
		for i, b := range s.names {
			v, given := c.find(i, b.name)
			if !given {
				if v = (&undefined{name: b.name}); b.value != nil {
					r.within(inner, func() { v = r.eval(b.value) })
				}
			}
			inner.names.Set(b.name, v)
		}
		text := r.capture(inner, s.body)
		r.at = caller
		return text
	}}
}

func (r *run) include(s *statement) {
	name := r.value(s.value)
	if r.vague(name) {
		r.write(Unknown)
		return
	}
	var path, text string
	var err error = problem.New("cannot read %q from here", str(name)).Hint("move the %s into a template file of a role", s.tag)
	if r.env.Include != nil {
		path, text, err = r.env.Include(str(name))
	}
	if err != nil && s.optional {
		return
	}
	check(err)
	outer, inner := r.at, newScope(r.scope)
	r.at = problem.Pos{File: path, Line: 1}
	d := r.dialect
	d.rawStrings = false
	body, err := parse(r.at, strings.TrimSuffix(clean(text), "\n"), d)
	check(err)
	text = r.capture(inner, body)
	r.at, r.line = outer, s.line
	switch s.tag {
	case "include":
		r.write(text)
	case "import":
		r.scope.names.Set(s.text, inner.names)
	case "from":
		for _, b := range s.names {
			r.scope.names.Set(b.name, r.index(inner.names, b.value.name, path))
		}
	}
}
