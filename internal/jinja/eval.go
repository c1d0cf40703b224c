package jinja

import (
	"errors"
	"slices"
	"strings"
)

// unknown reports whether a lenient render knows nothing of v.
func (r *run) unknown(v any) bool { return r.env.Unsure != nil && v == Unknown }

// vague reports whether v is a string that a lenient render knows in part at most.
func (r *run) vague(v any) bool {
	s, _ := v.(string)
	return r.env.Unsure != nil && strings.Contains(s, Unknown)
}

// need is called where a value is used, and so must be defined.
func (r *run) need(v any) any {
	u, ok := v.(*undefined)
	switch {
	case !ok:
		return v
	case u.soft:
		return ""
	case r.env.Unsure == nil:
		panic(u.failure())
	}
	cause := undefinedError{u.name}
	errors.As(u.err, &cause)
	r.env.Unsure(cause.name)
	return Unknown
}

// settle applies need to all that v holds.
func (r *run) settle(v any, depth int) any {
	checkDepth(depth)
	r.spend(1)
	switch v := v.(type) {
	case *List:
		for i, item := range v.Items {
			if settled := r.settle(item, depth+1); is[*undefined](item) {
				v.Items[i] = settled
			}
		}
	case *Dict:
		for _, k := range v.keys {
			if settled := r.settle(v.at(k), depth+1); is[*undefined](v.at(k)) {
				v.Set(k, settled)
			}
		}
	}
	return r.need(v)
}

// guard runs f. A lenient render forgives a failure that an unknown part of
// the inputs may have caused.
func (r *run) guard(inputs []any, f func() any) (v any) {
	if r.env.Unsure == nil {
		return f()
	}
	if slices.ContainsFunc(inputs, r.unknown) {
		return Unknown
	}
	depth := r.depth
	operands := r.operands
	err := try(func() { v = f() })
	if err == nil {
		return v
	}
	r.depth = depth
	r.operands = operands
	if !strings.Contains(str(r.settle(list(inputs), 0)), Unknown) {
		var cause undefinedError
		if !errors.As(err, &cause) {
			check(err)
		}
		r.env.Unsure(cause.name)
	}
	return Unknown
}

func (r *run) value(e *expr) any { return r.need(r.eval(e)) }

func (r *run) eval(e *expr) any {
	checkChain(r.operands)
	r.operands++
	r.spend(1)
	v := r.compute(e)
	r.operands--
	r.line = e.line
	// What builds a large value pays for it, so a loop cannot do so for long.
	if e.kind == binaryExpr || e.kind == filterExpr || e.kind == callExpr || e.kind == sliceExpr {
		switch v := v.(type) {
		case string:
			checkSize(len(v))
			r.spend(len(v) / 64)
		case *List:
			r.spend(len(v.Items))
		}
	}
	return v
}

func (r *run) compute(e *expr) any {
	r.line = e.line
	switch e.kind {
	case nameExpr:
		return r.lookup(e.name)
	case listExpr, tupleExpr:
		return &List{Items: r.each(e.args, r.eval), Tuple: e.kind == tupleExpr}
	case dictExpr:
		flat := r.each(e.args, r.eval)
		for i := 0; i < len(flat); i += 2 {
			flat[i] = r.need(flat[i])
		}
		return dictOf(flat...)
	case attrExpr:
		return r.index(r.eval(e.of), e.name, describe(e.of))
	case indexExpr:
		return r.index(r.eval(e.of), r.eval(e.args[0]), describe(e.of))
	case sliceExpr:
		in := append(r.each(e.args, r.value), r.value(e.of))
		return r.guard(in, func() any { return slice(in[3], in[0], in[1], in[2]) })
	case callExpr:
		return r.invoke(e)
	case filterExpr:
		return r.filter(r.arguments(e, e.name, r.eval(e.of)))
	case testExpr:
		return r.test(r.arguments(e, e.name, r.eval(e.of)))
	case notExpr:
		v := r.value(e.of)
		return r.guard([]any{v}, func() any { return !truth(v) })
	case logicExpr:
		v := r.value(e.of)
		if r.unknown(v) || truth(v) == (e.name == "or") {
			return v
		}
		return r.eval(e.args[0])
	case binaryExpr:
		return r.operate(e.name, r.value(e.of), r.value(e.args[0]))
	case choiceExpr:
		return r.eval(r.choose(e))
	case missingExpr:
		return &undefined{name: "the result of an if with no else", soft: true}
	}
	return e.value
}

func (r *run) operate(op string, a, b any) any {
	joins := op == "~" || op == "+" && is[string](a) && is[string](b)
	if joins && (!r.unknown(a) || !r.unknown(b)) {
		return binary(op, r.settle(a, 0), r.settle(b, 0))
	}
	if op != "%" && (r.vague(a) || r.vague(b)) {
		return Unknown
	}
	if l, ok := b.(*List); ok {
		r.spend(len(l.Items))
	}
	return r.guard([]any{a, b}, func() any { return binary(op, a, b) })
}

func (r *run) choose(e *expr) *expr {
	switch v := r.value(e.of); {
	case r.unknown(v):
		return &expr{line: e.line, value: Unknown}
	case truth(v):
		return e.args[0]
	}
	return e.args[1]
}

func (r *run) each(exprs []*expr, f func(*expr) any) []any {
	out := make([]any, len(exprs))
	for i, e := range exprs {
		out[i] = f(e)
	}
	return out
}

func (r *run) lookup(name string) any {
	for s := r.scope; s != nil; s = s.parent {
		if v, ok := s.names.Get(name); ok {
			return v
		}
	}
	if r.env.Lookup != nil {
		v, ok, err := r.env.Lookup(name)
		if IsUndefined(err) {
			return &undefined{name: name, err: err}
		}
		if check(err); ok {
			return v
		}
	}
	return global(name)
}

// describe names an expression in an error about its members.
func describe(e *expr) string {
	suffix := ""
	for n := 0; n < 8 && (e.kind == attrExpr || e.kind == indexExpr); n, e = n+1, e.of {
		switch {
		case e.kind == attrExpr:
			suffix = "." + e.name + suffix
		case e.args[0].kind == constExpr:
			suffix = "[" + repr(e.args[0].value) + "]" + suffix
		case e.args[0].kind == nameExpr:
			suffix = "[" + e.args[0].name + "]" + suffix
		default:
			suffix = "[...]" + suffix
		}
	}
	if e.kind == nameExpr {
		return e.name + suffix
	}
	return "(...)" + suffix
}

// index is of[key], where of is called name.
func (r *run) index(of, key any, name string) any {
	switch {
	case is[*undefined](of), r.unknown(of):
		return of
	case is[*undefined](key):
		return key
	case r.vague(key), r.vague(of):
		return Unknown
	}
	switch of := of.(type) {
	case *Dict:
		if v, ok := of.Get(key); ok {
			return v
		}
	case Object:
		v, ok, err := of.Get(str(key))
		if IsUndefined(err) {
			return &undefined{name: name + "." + str(key), err: err}
		}
		if check(err); ok {
			return v
		}
	case *List:
		if i, ok := key.(int); ok && i >= -len(of.Items) && i < len(of.Items) {
			return of.Items[(i+len(of.Items))%len(of.Items)]
		}
	case string:
		r.spend(len(of))
		return r.index(list(items(of)), key, name)
	}
	if s, ok := key.(string); ok && isName(s) {
		return &undefined{name: name + "." + s}
	}
	return &undefined{name: name + "[" + repr(key) + "]"}
}

func slice(of, from, to, by any) any {
	if is[*Dict](of) {
		panic(mismatch("a list", of))
	}
	all, step := items(of), 1
	n := len(all)
	if by != nil {
		step = min(max(integer(by), -n-1), n+1)
	}
	if step == 0 {
		panic(fail("a slice's step cannot be zero"))
	}
	first, last := 0, n
	if step < 0 {
		first, last = n-1, -1
	}
	bound := func(v any, otherwise int) int {
		if v == nil {
			return otherwise
		}
		i := integer(v)
		if i < 0 {
			i += n
		}
		return min(max(i, min(first, last)), max(first, last))
	}
	var out []any
	for i, end := bound(from, first), bound(to, last); (end-i)*step > 0; i += step {
		out = append(out, all[i])
	}
	if is[string](of) {
		return join(out, "")
	}
	return &List{Items: out, Tuple: typeName(of) == "tuple"}
}

func join(all []any, separator string) string {
	var b strings.Builder
	for i, v := range all {
		if i > 0 {
			b.WriteString(separator)
		}
		b.WriteString(str(v))
		checkSize(b.Len())
	}
	return b.String()
}
