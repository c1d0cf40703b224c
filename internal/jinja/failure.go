package jinja

import (
	"errors"

	"github.com/caasrel/caasrel/internal/problem"
)

// Limits on one render. A template that passes one is refused.
const (
	MaxDepth  = 200       // nesting of expressions, blocks, calls and data
	MaxChain  = 10_000    // operators, filters or elif branches in a row
	MaxRange  = 100_000   // items of a range
	MaxSteps  = 5_000_000 // expressions evaluated and items visited
	MaxOutput = 16 << 20  // bytes of the result and of any string in it
)

// failure unwinds the parser or the evaluator, as in text/template. Every
// exported function turns it back into an error.
type failure struct{ err error }

func fail(format string, args ...any) failure {
	return failure{problem.New(format, args...).Hint("correct the expression, or the value that it is given")}
}

func tooMuch(what string, limit int) failure {
	return failure{problem.New("%s is over the limit of %d", what, limit).Hint("look for a runaway loop, recursion or repetition")}
}

func checkSize(n int) {
	if n > MaxOutput {
		panic(tooMuch("the size of the output", MaxOutput))
	}
}

func checkDepth(n int) {
	if n > MaxDepth {
		panic(tooMuch("the depth of nesting", MaxDepth))
	}
}

func checkChain(n int) {
	if n > MaxChain {
		panic(tooMuch("the length of a chain of operators, filters or elif branches", MaxChain))
	}
}

func try(f func()) (err error) {
	defer func() {
		if p := recover(); p != nil {
			caught, ok := p.(failure)
			if !ok {
				panic(p)
			}
			err = caught.err
		}
	}()
	f()
	return nil
}

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// undefined is the value of a missing name. It may be passed on, indexed and
// tested; any other use fails with err, or makes a lenient render unsure.
type undefined struct {
	name string
	err  error // set if name exists, but needs something undefined
	soft bool  // from `a if b` with no else: prints as nothing
}

type undefinedError struct{ name string }

func (e undefinedError) Error() string { return "'" + e.name + "' is undefined" }

func (u *undefined) failure() failure {
	if u.err != nil {
		return failure{u.err}
	}
	return failure{problem.New("%w", undefinedError{u.name}).Hint("define %s, or give it a fallback with `| default(...)`", u.name)}
}

// IsUndefined reports whether err stems from the use of an undefined value.
func IsUndefined(err error) bool { return errors.As(err, new(undefinedError)) }
