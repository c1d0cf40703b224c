package main

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
)

// resultWriter keeps the first write that fails, so that no command need
// check each of its own, and cobra's help counts too.
type resultWriter struct {
	io.Writer
	err error
}

func (w *resultWriter) Write(p []byte) (n int, err error) {
	if w.err == nil {
		n, w.err = w.Writer.Write(p)
	}
	return n, w.err
}

func (w *resultWriter) failure() error {
	cause := w.err
	if failed, ok := errors.AsType[*fs.PathError](cause); ok {
		cause = failed.Err
	}
	return problem.New("the result cannot be written to standard output: %w", cause).Hint("free some space, or send it somewhere else")
}

// yieldStdout sends the command's own words to standard error, if the file that
// it writes is standard output.
func (a *app) yieldStdout(path string) {
	if safefile.IsStdout(path) && path != os.DevNull {
		a.stdout.Writer = a.stderr
	}
}
