package macro

import (
	"cmp"
	"errors"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
)

// Limits on expansion. maxDepth is rpm's own. maxWork is per spec: each macro
// counts as the bytes that it reads and writes, plus callCost.
const (
	maxDepth = 64
	maxWork  = 64 << 20
	callCost = 32
)

// Expand expands text. Definitions in it are recorded as made at site.
func (t *Table) Expand(text string, site Site) (string, Trace, error) {
	if !strings.Contains(text, "%") {
		return text, Trace{}, nil
	}
	e := &expansion{Table: t, site: site, trace: &Trace{}}
	out, err := e.expand(text)
	return strings.ReplaceAll(out, quoteMark, ""), *e.trace, err
}

type expansion struct {
	*Table
	site  Site
	trace *Trace
	depth int
	// within names the macros whose bodies are being expanded.
	within []string
}

func (e *expansion) spend(work int) error {
	e.spent += work + callCost
	if e.spent > maxWork {
		return problem.New("macros expand past the limit of %d MiB", maxWork>>20).
			Hint("look for macros that repeat each other")
	}
	return nil
}

func (e *expansion) expand(s string) (string, error) {
	e.depth++
	defer func() { e.depth-- }()
	if e.depth > maxDepth {
		return "", problem.New("macros nest deeper than %d levels", maxDepth).
			Hint("look for a macro that calls itself; %%global expands its body once, where %%define does not")
	}
	if err := e.spend(len(s)); err != nil {
		return "", err
	}
	var out strings.Builder
	for {
		i := strings.IndexByte(s, '%')
		if i < 0 || i == len(s)-1 {
			return out.String() + s, nil
		}
		out.WriteString(s[:i])
		text, rest, err := e.one(s[i+1:])
		if err == nil {
			err = e.spend(len(text))
		}
		if err != nil {
			return "", err
		}
		out.WriteString(text)
		s = rest
	}
}

// reference is one use of a macro, taken apart.
type reference struct {
	name           string
	negated, probe bool
	// colon is X in %{name:X}, and words is X in %{name X} or "%name X".
	colon, words       string
	hasColon, hasWords bool
	braced             bool
}

// extent returns the length of the macro at the start of s, which follows a %.
func extent(s string) (int, error) {
	if strings.IndexByte("{([", s[0]) >= 0 {
		n := closing(s)
		if n < 0 {
			return 0, unclosed(s[:1])
		}
		return n + 1, nil
	}
	n := len(s) - len(strings.TrimLeft(s, "!?"))
	if strings.HasPrefix(s[n:], "-") {
		n++
	}
	n += nameLength(s[n:])
	for _, suffix := range []string{"**", "*", "#"} {
		if strings.HasPrefix(s[n:], suffix) {
			return n + len(suffix), nil
		}
	}
	return n, nil
}

func parseReference(s string) reference {
	var r reference
	r.braced = strings.HasPrefix(s, "{")
	if r.braced {
		s = s[1 : len(s)-1]
	}
	for ; s != "" && (s[0] == '!' || s[0] == '?'); s = s[1:] {
		r.negated = r.negated != (s[0] == '!')
		r.probe = r.probe || s[0] == '?'
	}
	r.name = s
	if i := strings.IndexAny(s, " :}"); i >= 0 {
		r.name = s[:i]
		r.hasColon = s[i] == ':'
		r.hasWords = s[i] == ' '
		if r.hasColon {
			r.colon = s[i+1:]
		} else {
			r.words = s[i+1:]
		}
	}
	return r
}

// one expands the macro at the start of s, which follows a %.
func (e *expansion) one(s string) (text, rest string, err error) {
	if s[0] == '%' {
		return "%", s[1:], nil
	}
	n, err := extent(s)
	if err != nil {
		return "", "", err
	}
	rest = s[n:]
	switch s[0] {
	case '(':
		text, err = e.shell(s[1 : n-1])
		return text, rest, err
	case '[':
		v, err := evaluate(s[1:n-1], e.expand)
		return v.text(), rest, e.unlessUnsupported(err)
	}
	r := parseReference(s[:n])
	if r.name == "" {
		return "%", s, nil
	}
	d := e.Lookup(r.name)
	if d == nil && r.name == autorelease && !r.probe {
		d = e.Lookup(autoreleaseKey)
		e.trace.Autorelease = true
	}
	builtin := builtinNamed(r.name)
	if d != nil && d.External {
		e.external[d.Name] = d.Body
	}
	switch {
	case r.probe || r.name[0] == '-':
		text, err = e.conditional(r, d, d != nil || builtin != nil)
		return text, rest, err
	case d == nil && builtin == nil:
		e.trace.Undefined = append(e.trace.Undefined, "%"+s[:n])
		return "%", s, e.spend(n)
	case d != nil && !d.parametric:
		text, err = e.body(d)
		return text, rest, err
	case !r.braced && (r.name == "define" || r.name == "global"):
		rest, err = e.define(rest, r.name == "global")
		return "", rest, err
	case !r.braced && r.name == "dnl":
		_, rest, _ = strings.Cut(rest, "\n")
		return "", rest, nil
	}
	if !r.braced && (strings.HasPrefix(rest, " ") || strings.HasPrefix(rest, "\t")) && (builtin == nil || !builtin.bare) {
		end := strings.IndexByte(rest+"\n", '\n')
		r.words = rest[:end]
		r.hasWords = true
		rest = rest[end:]
		if strings.HasSuffix(r.words, "\\") {
			rest = strings.TrimPrefix(rest, "\n")
		}
	}
	if builtin != nil {
		text, err = e.callBuiltin(builtin, r)
	} else {
		text, err = e.call(d, r)
	}
	return text, rest, err
}

// unlessUnsupported drops an error that may only follow from a missing result.
func (e *expansion) unlessUnsupported(err error) error {
	if e.trace.Unsupported != "" && e.spent <= maxWork {
		return nil
	}
	return err
}

func (e *expansion) conditional(r reference, d *Def, defined bool) (string, error) {
	switch {
	case defined == r.negated:
		return "", nil
	case r.colon != "":
		return e.expand(r.colon)
	case d == nil:
		return "", nil
	case d.parametric:
		return e.call(d, reference{})
	}
	return e.body(d)
}

func (e *expansion) body(d *Def) (string, error) {
	if !d.automatic {
		e.trace.use(d)
		e.trace.absorb(d.made)
		if err := e.spend(callCost * len(d.made.Used)); err != nil {
			return "", err
		}
	}
	if d.literal {
		return d.Body, nil
	}
	return e.expandBody(d)
}

// define handles %define and %global, and returns the text after them.
func (e *expansion) define(s string, global bool) (string, error) {
	d, rest, err := parseDefinition(s)
	if err != nil {
		return "", err
	}
	d.Site = e.site
	d.level = e.level
	if global {
		// What the body needed matters only to whoever uses the macro.
		outer := e.trace
		e.trace = &d.made
		d.Body, err = e.expandBody(d)
		e.trace = outer
		d.level = 0
	}
	if e.trace.Unsupported != "" {
		d.made.Unsupported = e.trace.Unsupported
	}
	e.push(d)
	return rest, err
}

func (e *expansion) unsupported(what string) {
	if e.trace.Unsupported == "" {
		e.trace.Unsupported = what + " at " + e.site.String()
	}
}

func (e *expansion) shell(written string) (string, error) {
	command, err := e.expand(written)
	if err != nil || e.trace.Unsupported != "" {
		return "", err
	}
	if e.host.Shell == nil {
		e.unsupported("a shell command")
		return "", nil
	}
	out, err := e.host.Shell(command)
	if failure := Failure(""); errors.As(err, &failure) {
		e.trace.Failure = cmp.Or(e.trace.Failure, failure)
		err = nil
	}
	out = strings.TrimRight(out, "\r\n")
	e.took("%("+written+")", out)
	return out, err
}
