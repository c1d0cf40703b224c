package jinja

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/nikolalohinski/gonja/v2/tokens"

	"github.com/caasrel/caasrel/internal/problem"
)

// statement is a piece of text, an output tag or a block tag.
type statement struct {
	tag       string // "text", "print", or the tag's word
	line      int
	text      string // the text, or the name of a macro or an import
	target    *expr
	value     *expr
	condition *expr
	names     []binding
	optional  bool // ignore missing
	isElif    bool
	body      []statement
	otherwise []statement
}

// captured is the name under which a block's text reaches its filters.
const captured = "the block"

type parser struct {
	tokens    []token
	pos, line int
	// depth counts the open levels of an expression, blocks the open blocks, and elifs their branches.
	depth, blocks, elifs int
}

type source struct {
	text string
	dialect
}

// parsed caches templates: a role's are rendered once for every host.
var parsed sync.Map

func parse(at problem.Pos, text string, d dialect) ([]statement, error) {
	if body, ok := parsed.Load(source{text, d}); ok {
		return body.([]statement), nil
	}
	var p parser
	var body []statement
	if err := try(func() { p.lex(text, d); body, _ = p.body() }); err != nil {
		return nil, problem.Locate(err, below(at, p.line))
	}
	parsed.Store(source{text, d}, body)
	return body, nil
}

func below(at problem.Pos, lines int) problem.Pos {
	if at.Line > 0 {
		at.Line += lines
	}
	return at
}

func syntax(format string, args ...any) failure {
	return failure{problem.New("template syntax: "+format, args...).Hint("correct the tag, or put text that is not Jinja in a raw block")}
}

func unexpected(t token, want string) failure {
	if t.kind == tokens.EOF {
		return syntax("expected %s, found the end of the text", want)
	}
	return syntax("expected %s, found %q", want, t.text)
}

func (p *parser) nest() func() {
	checkDepth(p.depth)
	p.depth++
	return func() { p.depth-- }
}

func (p *parser) peek() token { return p.tokens[p.pos] }

func (p *parser) next() token {
	t := p.peek()
	if p.line = t.line; t.kind != tokens.EOF {
		p.pos++
	}
	return t
}

func (p *parser) at(words ...string) bool {
	t := p.peek()
	return t.kind != tokens.String && slices.Contains(words, t.text)
}

func (p *parser) atTagEnd() bool {
	return p.peek().kind == tokens.BlockEnd || p.peek().kind == tokens.VariableEnd
}

func (p *parser) accept(word string) bool {
	ok := p.at(word)
	if ok {
		p.next()
	}
	return ok
}

func (p *parser) expect(word string) {
	if !p.accept(word) {
		panic(unexpected(p.next(), "'"+word+"'"))
	}
}

func (p *parser) endTag() {
	if ok, t := p.atTagEnd(), p.next(); !ok {
		panic(unexpected(t, "the end of the tag"))
	}
}

func isName(s string) bool {
	return s != "" && !unicode.IsDigit(rune(s[0])) &&
		!strings.ContainsFunc(s, func(c rune) bool { return c != '_' && !unicode.IsLetter(c) && !unicode.IsDigit(c) })
}

func (p *parser) name() string {
	t := p.next()
	if t.kind == tokens.String || !isName(t.text) {
		panic(unexpected(t, "a name"))
	}
	return t.text
}

// body reads up to a tag with one of the given words, and returns that word.
func (p *parser) body(ends ...string) ([]statement, string) {
	checkDepth(p.blocks)
	p.blocks++
	defer func() { p.blocks-- }()
	var out []statement
	for start := p.line; ; {
		switch t := p.next(); t.kind {
		case tokens.Data:
			if t.text != "" {
				out = append(out, statement{tag: "text", line: t.line, text: t.text})
			}
		case tokens.CommentBegin:
			for t.kind != tokens.CommentEnd && t.kind != tokens.EOF {
				t = p.next()
			}
		case tokens.VariableBegin:
			out = append(out, statement{tag: "print", line: t.line, value: p.tuple(p.expression)})
			p.endTag()
		case tokens.BlockBegin:
			word := p.name()
			if slices.Contains(ends, word) {
				return out, word
			}
			out = append(out, p.statement(word))
			p.endTag()
		default:
			if len(ends) > 0 {
				p.line = start
				panic(syntax("the block has no %s", ends[0]))
			}
			return out, ""
		}
	}
}

func (p *parser) block(ends ...string) ([]statement, string) {
	p.accept(":")
	p.endTag()
	return p.body(ends...)
}

func (p *parser) target() *expr {
	return p.tuple(func() *expr {
		defer p.nest()()
		if p.accept("(") {
			e := p.target()
			p.expect(")")
			return e
		}
		e := p.node(nameExpr, p.name(), nil)
		if p.accept(".") {
			return p.node(attrExpr, p.name(), e)
		}
		return e
	})
}

func (p *parser) statement(tag string) statement {
	s := statement{tag: tag, line: p.line}
	var end string
	switch tag {
	case "if":
		s.condition = p.tuple(p.expression)
		if s.body, end = p.block("endif", "elif", "else"); end == "elif" {
			s.otherwise = []statement{p.elif()}
		}
	case "for":
		s.target = p.target()
		p.expect("in")
		if s.value = p.tuple(p.or); p.accept("if") {
			s.condition = p.expression()
		}
		s.body, end = p.block("endfor", "else")
	case "set":
		if s.target = p.target(); p.accept("=") {
			s.value = p.tuple(p.expression)
			break
		}
		s.value = p.filters(p.node(nameExpr, captured, nil))
		s.tag = "capture"
		s.body, _ = p.block("endset")
	case "filter":
		s.value = p.filters(p.filter(p.node(nameExpr, captured, nil)))
		s.body, _ = p.block("endfilter")
	case "raw":
		s.body, _ = p.block("endraw")
	case "with":
		for more := !p.atTagEnd(); more; more = p.accept(",") {
			name := p.name()
			p.expect("=")
			s.names = append(s.names, binding{name, p.expression()})
		}
		s.body, _ = p.block("endwith")
	case "macro":
		s.text = p.name()
		p.expect("(")
		p.commas(")", func() {
			b := binding{name: p.name()}
			if p.accept("=") {
				b.value = p.expression()
			}
			s.names = append(s.names, b)
		})
		s.body, _ = p.block("endmacro")
	case "include", "import", "from":
		p.include(&s)
	default:
		panic(syntax("unexpected tag %q", tag))
	}
	if end == "else" {
		s.otherwise, _ = p.block("end" + tag)
	}
	return s
}

func (p *parser) elif() statement {
	p.elifs++
	defer func() { p.elifs-- }()
	checkChain(p.elifs)
	s := p.statement("if")
	s.isElif = true
	return s
}

func (p *parser) include(s *statement) {
	s.value = p.expression()
	switch s.tag {
	case "include":
		if s.optional = p.accept("ignore"); s.optional {
			p.expect("missing")
		}
	case "import":
		p.expect("as")
		s.text = p.name()
	case "from":
		p.expect("import")
		for more := true; more; more = p.accept(",") {
			e := p.node(nameExpr, p.name(), nil)
			b := binding{e.name, e}
			if p.accept("as") {
				b.name = p.name()
			}
			s.names = append(s.names, b)
		}
	}
	if p.accept("with") || p.accept("without") {
		p.expect("context")
	}
}
