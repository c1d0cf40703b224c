// Package problem is the one shape of an error that a user reads: a position, a
// cause and a next step.
package problem

import (
	"errors"
	"fmt"
	"strconv"
)

// Pos is a position in a file. Line is 0 when only the file is known.
type Pos struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

func (p Pos) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Errorf returns an error at p. It understands %w.
func (p Pos) Errorf(format string, args ...any) *Error {
	return &Error{Pos: p, cause: fmt.Errorf(format, args...)}
}

// Error is a failure with an optional position and next step.
type Error struct {
	Pos  Pos
	Next string
	// Usage marks a wrong call, as opposed to a failure.
	Usage bool
	cause error
}

// New returns an error with no position.
func New(format string, args ...any) *Error { return Pos{}.Errorf(format, args...) }

// In returns an error about a whole file.
func In(file, format string, args ...any) *Error { return Pos{File: file}.Errorf(format, args...) }

// Usage returns an error for a wrong call.
func Usage(format string, args ...any) *Error {
	e := New(format, args...)
	e.Usage = true
	return e
}

// Hint sets the next step.
func (e *Error) Hint(format string, args ...any) *Error {
	e.Next = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string {
	if e.Pos.File == "" {
		return e.cause.Error()
	}
	return e.Pos.String() + ": " + e.cause.Error()
}

// Cause is the message without its position.
func (e *Error) Cause() string { return e.cause.Error() }

func (e *Error) Unwrap() error { return e.cause }

// Locate puts err at p, unless it already has a position.
func Locate(err error, p Pos) error {
	if err == nil {
		return nil
	}
	for e := range chain(err) {
		if e.Pos.File != "" {
			return err
		}
	}
	return p.Errorf("%w", err)
}

// HintOf returns the outermost next step in err's chain.
func HintOf(err error) string {
	for e := range chain(err) {
		if e.Next != "" {
			return e.Next
		}
	}
	return ""
}

// IsUsage reports whether err stems from a wrong call.
func IsUsage(err error) bool {
	for e := range chain(err) {
		if e.Usage {
			return true
		}
	}
	return false
}

func chain(err error) func(func(*Error) bool) {
	return func(yield func(*Error) bool) {
		var e *Error
		for errors.As(err, &e) && yield(e) {
			err = e.cause
		}
	}
}
