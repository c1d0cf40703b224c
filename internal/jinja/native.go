package jinja

import (
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
)

// Change is a way in which ansible-core 2.19 and later, which keep Jinja's native
// types, read a template differently from 2.14.
type Change int

// The changes. Those of a condition make 2.19 fail the task.
const (
	Unchanged Change = iota
	// TextForMapping, TextForList and TextForBoolean are text that only 2.14 converts.
	TextForMapping
	TextForList
	TextForBoolean
	// NoneForText is a template that prints nothing, which is "" in 2.14.
	NoneForText
	// BareRange is a range() that only 2.14 makes a list of.
	BareRange
	// NotBoolean is a condition that has another result.
	NotBoolean
	// EmbeddedTemplate is a condition whose text is put together by a template.
	EmbeddedTemplate
	// OmittedKey is a key of a loop's item that is `omit`, which 2.19 drops from the item.
	OmittedKey
)

// guess is how a lenient render takes an `if` or a loop that it cannot know.
type guess int

const (
	noGuess guess = iota
	// guessTrue takes the branch, and guessFalse its else. With either, a loop runs once.
	guessTrue
	guessFalse
)

// ValueChange says how a variable's string changes. e must be lenient.
func (e *Env) ValueChange(text string) Change {
	if !IsTemplate(text) {
		return Unchanged
	}
	for _, out := range e.outcomes(text) {
		if change := out.change(); change != Unchanged {
			return change
		}
	}
	return Unchanged
}

// IsBooleanWord reports whether text may render to a string that the set_fact
// of 2.14 makes a boolean of. e must be lenient.
func (e *Env) IsBooleanWord(text string) bool {
	return slices.ContainsFunc(e.outcomes(text), func(out *output) bool {
		return out.built && slices.Contains([]string{"true", "false", "yes", "no"}, strings.ToLower(out.String()))
	})
}

// outcomes renders a variable's string with each guess. It leaves out what fails.
func (e *Env) outcomes(text string) (all []*output) {
	d := dialect{rawStrings: true}
	body, err := parse(problem.Pos{}, strings.TrimSuffix(clean(text), "\n"), d)
	if err != nil {
		return nil
	}
	for _, g := range []guess{guessTrue, guessFalse} {
		r := e.newRun(problem.Pos{}, d)
		r.guess = g
		if try(func() { r.exec(body) }) == nil {
			all = append(all, r.out)
		}
	}
	return all
}

func (e *expr) calls(function string) bool {
	return e.kind == callExpr && e.of.kind == nameExpr && e.of.name == function
}

// change compares the two readings of a result. 2.19 drops each None, keeps a
// lone piece as it is, and joins several as text.
func (o *output) change() Change {
	text := o.String()
	switch {
	case o.pieces == 0:
		return NoneForText
	case o.pieces == 1 && o.isRange:
		return BareRange
	case o.pieces-o.nones < 2 && !o.built, !looksLiteral(text), len(text) > maxLiteral:
		return Unchanged
	}
	switch v, _ := literal(text, true); v.(type) {
	case *Dict:
		return TextForMapping
	case *List:
		return TextForList
	case bool:
		return TextForBoolean
	}
	return Unchanged
}

// buildsText reports whether a string from e is surely a new one. One that is only
// handed on may come from a macro or from to_json, which both versions read alike.
func (e *expr) buildsText() bool {
	if e.kind == filterExpr && e.name == "ternary" {
		return !slices.ContainsFunc(e.args, func(arg *expr) bool { return arg.kind != constExpr })
	}
	return e.kind == constExpr || e.kind == binaryExpr ||
		e.kind == filterExpr && slices.Contains([]string{"replace", "regex_replace", "join", "format"}, e.name)
}
