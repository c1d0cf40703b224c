// Package jinja renders Jinja templates as ansible-core 2.14 does, and says where
// 2.19 would differ.
//
// The lexer is gonja's. The parser and the evaluator are not, because gonja's
// get much of testdata/cases.txt wrong: they lack nested conditionals, ordered
// mappings, lazy variables and Python's way to print values, and none of that
// can be added from outside.
package jinja

import (
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/textfile"
)

// Env is what a template can see.
type Env struct {
	Lookup func(name string) (value any, found bool, err error)
	// Include finds a template for include and import. It may be nil.
	Include func(name string) (path, text string, err error)
	// Unsure, if set, makes the render lenient: it is told of each undefined
	// variable and unknown filter, test or lookup, whose value is then Unknown.
	Unsure func(what string)
	// Templated, if set, says whether a variable is itself written as a template.
	// Ansible keeps the number in "{{ name }}" only if it is not.
	Templated func(name string) bool
}

// IsTemplate reports whether text holds the start of a tag.
func IsTemplate(text string) bool {
	return strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#")
}

// File renders text as Ansible's template module does. It starts at at.Line.
func (e *Env) File(at problem.Pos, text string) (string, error) {
	text = clean(text)
	var d dialect
	if header, ok := strings.CutPrefix(text, "#jinja2:"); ok {
		header, text, _ = strings.Cut(header, "\n")
		for option := range strings.SplitSeq(header, ",") {
			key, value, _ := strings.Cut(option, ":")
			v, _ := Literal(value)
			switch key = strings.TrimSpace(key); key {
			case "trim_blocks":
				d.noTrim = !truth(v)
			case "lstrip_blocks":
				d.lstrip = truth(v)
			default:
				return "", at.Errorf("the #jinja2 option %q is not supported", key).Hint("use only trim_blocks and lstrip_blocks")
			}
		}
		at = below(at, 1)
	}
	out, err := e.render(at, strings.TrimSuffix(text, "\n"), d)
	if err != nil {
		return "", err
	}
	return keepNewlines(text, out.String()), nil
}

// maxLiteral bounds the text that is read back as a list or a mapping, which
// takes some hundred times its size. Variables that repeat each other double it.
const maxLiteral = 2 << 20

// Value renders a variable's string. A result that reads as a list, a mapping
// or a boolean becomes one.
func (e *Env) Value(at problem.Pos, text string) (any, error) {
	if !IsTemplate(text) {
		return text, nil
	}
	text = clean(text)
	body := strings.TrimSuffix(text, "\n")
	out, err := e.render(at, body, dialect{rawStrings: true})
	if err != nil {
		return nil, err
	}
	s := out.String()
	if name := strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(body, "{{"), "}}")); isName(name) && out.variable {
		templated := e.Templated != nil && e.Templated(name)
		if _, isNumber := number(out.last); !templated && (isNumber || out.last == nil) {
			return out.last, nil
		}
		// The variable's own render has already left it a string.
		out.verbatim = templated && is[string](out.last)
	}
	if (out.pieces != 1 || !out.verbatim) && looksLiteral(s) {
		if len(s) > maxLiteral {
			return nil, at.Errorf("the value is a list or a mapping over the limit of %d MiB", maxLiteral>>20).Hint("look for variables that repeat each other")
		}
		if v, ok := literal(s, true); ok {
			return v, nil
		}
	}
	return keepNewlines(text, s), nil
}

// looksLiteral reports whether Ansible tries to read a result as Python.
func looksLiteral(s string) bool {
	return strings.HasPrefix(s, "[") || strings.HasPrefix(s, "{") || s == "True" || s == "False"
}

// Release renders a release-time template, whose tags are [[ ]] and [% %].
func Release(at problem.Pos, text string, vars map[string]any) (string, error) {
	env := Env{Lookup: func(name string) (any, bool, error) {
		v, ok := vars[name]
		return FromGo(v), ok, nil
	}}
	out, err := env.render(at, clean(text), dialect{release: true})
	if err != nil {
		return "", err
	}
	return out.String(), nil
}

// Holds evaluates a condition.
func Holds(at problem.Pos, condition string, vars map[string]any) (bool, error) {
	out, err := Release(at, "[% if "+condition+" %]1[% endif %]", vars)
	return out == "1", err
}

func (e *Env) render(at problem.Pos, text string, d dialect) (*output, error) {
	body, err := parse(at, text, d)
	if err != nil {
		return nil, err
	}
	r := e.newRun(at, d)
	err = try(func() { r.exec(body) })
	return r.out, problem.Locate(err, below(r.at, r.line))
}

func (e *Env) newRun(at problem.Pos, d dialect) *run {
	return &run{env: e, dialect: d, at: at, out: &output{}, scope: newScope(nil)}
}

func clean(text string) string {
	text = strings.ReplaceAll(strings.TrimPrefix(text, textfile.BOM), "\r\n", "\n")
	return strings.ReplaceAll(text, "\r", "\n")
}

// keepNewlines ends out with at least as many line breaks as its template.
func keepNewlines(template, out string) string {
	count := func(s string) int { return len(s) - len(strings.TrimRight(s, "\n")) }
	return out + strings.Repeat("\n", max(count(template)-count(out), 0))
}
