package macro

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/spec/rpm/rpmver"
)

// Condition evaluates the expanded text of a %if.
func Condition(text string) (bool, error) {
	v, err := evaluate(text, nil)
	return v.truth(), err
}

type valueKind int

const (
	number valueKind = iota
	word
	version
)

type value struct {
	kind valueKind
	n    int
	s    string
}

func boolean(b bool) value {
	if b {
		return value{n: 1}
	}
	return value{}
}

func (v value) truth() bool { return v.n != 0 || v.kind == word && v.s != "" }

func (v value) text() string {
	if v.kind == number {
		return strconv.Itoa(v.n)
	}
	return v.s
}

// evaluate computes an expression. With expand, terms may hold macros, which
// are expanded only on the side of &&, || and ?: that counts.
func evaluate(text string, expand func(string) (string, error)) (value, error) {
	p := &expression{whole: text, rest: text, expand: expand}
	v := p.ternary()
	p.accept("")
	if p.rest != "" {
		p.fail("unexpected text")
	}
	return v, p.err
}

type expression struct {
	whole, rest string
	expand      func(string) (string, error)
	skipping    bool
	depth       int
	err         error
}

func (p *expression) fail(cause string) value {
	if p.err == nil {
		p.err = problem.New("%s in the expression `%.200s`", cause, strings.TrimSpace(p.whole)).
			Hint("put text in double quotes, and write 0%%{?name} for a macro that may be undefined")
	}
	p.rest = ""
	return value{}
}

func (p *expression) accept(token string) (ok bool) {
	p.rest, ok = strings.CutPrefix(strings.TrimLeft(p.rest, " \t\r\n"), token)
	return ok
}

func (p *expression) skipIf(skip bool, parse func() value) value {
	was := p.skipping
	p.skipping = was || skip
	defer func() { p.skipping = was }()
	p.depth++
	if p.depth > 4*maxDepth {
		return p.fail("too much nesting")
	}
	defer func() { p.depth-- }()
	return parse()
}

func (p *expression) ternary() value {
	condition := p.binary(0)
	if !p.accept("?") {
		return condition
	}
	yes := p.skipIf(!condition.truth(), p.ternary)
	if !p.accept(":") {
		return p.fail("a ? without its :")
	}
	no := p.skipIf(condition.truth(), p.ternary)
	if !condition.truth() {
		return no
	}
	return yes
}

// operators go from the loosest to the tightest. rpm gives && and || one level.
var operators = [][]string{{"&&", "||"}, {"==", "!=", "<=", ">=", "<", ">"}, {"+", "-"}, {"*", "/"}}

func (p *expression) binary(level int) value {
	if level == len(operators) {
		return p.term()
	}
	left := p.binary(level + 1)
	for i := 0; i < len(operators[level]); i++ {
		op := operators[level][i]
		if !p.accept(op) {
			continue
		}
		decided := level == 0 && left.truth() == (op == "||")
		right := p.skipIf(decided, func() value { return p.binary(level + 1) })
		if !decided {
			left = p.apply(op, left, right)
		}
		i = -1
	}
	return left
}

func (p *expression) apply(op string, a, b value) value {
	if p.skipping {
		return a
	}
	if a.kind != b.kind {
		return p.fail("a mix of numbers and text")
	}
	order := cmp.Or(cmp.Compare(a.n, b.n), strings.Compare(a.s, b.s))
	if a.kind == version {
		order = rpmver.Parse(a.s).Compare(rpmver.Parse(b.s))
	}
	switch op {
	case "&&", "||":
		return b
	case "==", "!=":
		return boolean((order == 0) == (op == "=="))
	case "<", ">=":
		return boolean((order < 0) == (op == "<"))
	case ">", "<=":
		return boolean((order > 0) == (op == ">"))
	}
	switch {
	case op == "+" && a.kind != version:
		return value{a.kind, a.n + b.n, a.s + b.s}
	case a.kind != number:
		return p.fail("arithmetic on text")
	case op == "-":
		return value{n: a.n - b.n}
	case op == "*":
		return value{n: a.n * b.n}
	case b.n == 0:
		return p.fail("a division by zero")
	}
	return value{n: a.n / b.n}
}

func (p *expression) term() value {
	switch {
	case p.accept("("):
		v := p.skipIf(false, p.ternary)
		if !p.accept(")") {
			return p.fail("a ( without its )")
		}
		return v
	case p.accept("!"):
		return boolean(!p.skipIf(false, p.term).truth())
	case p.accept("-"):
		return p.apply("-", value{}, p.skipIf(false, p.term))
	case p.accept(`v"`):
		return p.quoted(version)
	case p.accept(`"`):
		return p.quoted(word)
	}
	before := len(p.rest)
	text := p.take(func(c byte) bool { return '0' <= c && c <= '9' })
	if p.skipping && len(p.rest) < before {
		return value{}
	}
	n, err := strconv.Atoi(text)
	if err != nil {
		return p.fail("a missing number, or a bare word,")
	}
	return value{n: n}
}

func (p *expression) quoted(kind valueKind) value {
	text := p.take(func(c byte) bool { return c != '"' })
	if !p.accept(`"`) {
		return p.fail("an unclosed quote")
	}
	return value{kind: kind, s: text}
}

// take reads wanted bytes and whole macros, and expands them.
func (p *expression) take(wanted func(byte) bool) string {
	n := 0
	for n < len(p.rest) {
		if p.expand != nil && p.rest[n] == '%' && n+1 < len(p.rest) {
			length, err := extent(p.rest[n+1:])
			if err != nil {
				return p.fail("an unclosed macro").s
			}
			n += length
		} else if !wanted(p.rest[n]) {
			break
		}
		n++
	}
	text := p.rest[:n]
	p.rest = p.rest[n:]
	if p.expand == nil || p.skipping {
		return text
	}
	text, err := p.expand(text)
	if err != nil && p.err == nil {
		p.err = err
		p.rest = ""
	}
	return text
}
