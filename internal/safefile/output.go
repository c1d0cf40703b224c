package safefile

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"

	"github.com/caasrel/caasrel/internal/progress"
)

// Output is the one file that a user names for a command's result.
type Output struct {
	// Path is the file behind any links, or the stream.
	Path string
	// IsStream is set for a pipe, a terminal or a descriptor, which is written in place.
	IsStream bool
}

var descriptorPath = regexp.MustCompile(`^/(dev/std(out|err)|(dev|proc/\w+)/fd/\d+)$`)

// OutputAt fails if writing to path would destroy a file that isOurs does not accept.
func OutputAt(path string, isOurs func(path string) bool) (Output, error) {
	info, err := os.Stat(path)
	if err == nil && (info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) != 0 || descriptorPath.MatchString(path)) {
		return Output{Path: path, IsStream: true}, nil
	}
	if err := MayReplace(path, func(path string) bool { return info.Size() == 0 || isOurs(path) }); err != nil {
		return Output{}, err
	}
	if _, err := os.Readlink(path); err != nil {
		return Output{Path: path}, nil //nolint:nilerr // It is no link.
	}
	target, err := filepath.EvalSymlinks(path)
	return Output{Path: target}, Explain(path, err)
}

// IsStdout reports whether path leads to the process's standard output.
func IsStdout(path string) bool {
	named, err := os.Stat(path)
	stdout, stdoutErr := os.Stdout.Stat()
	return err == nil && stdoutErr == nil && os.SameFile(named, stdout)
}

// Write has fill write the result. A file is replaced only once that is complete.
func (o Output) Write(ctx context.Context, fill func(io.Writer) error) error {
	if !o.IsStream {
		return Stream(o.Path, 0o644, fill)
	}
	// Standard output may be a socket, which cannot be opened by its name.
	if IsStdout(o.Path) {
		return fill(stream{os.Stdout, o.Path})
	}
	var f *os.File
	var openErr error
	err := await(ctx, func() { progress.Notef(ctx, "waiting for a reader of %s", o.Path) }, func() bool {
		f, openErr = os.OpenFile(o.Path, os.O_WRONLY|os.O_APPEND|syscall.O_NONBLOCK, 0)
		info, err := os.Stat(o.Path)
		return !errors.Is(openErr, syscall.ENXIO) || err != nil || info.Mode().Type() != fs.ModeNamedPipe
	})
	if err != nil || openErr != nil {
		return cmp.Or(err, Explain(o.Path, openErr))
	}
	// Closing ends a write that a reader holds up.
	defer context.AfterFunc(ctx, func() { _ = f.Close() })()
	err = fill(stream{f, o.Path})
	return cmp.Or(err, Explain(o.Path, f.Close()))
}

// stream explains a write that fails.
type stream struct {
	file *os.File
	path string
}

func (s stream) Write(p []byte) (int, error) {
	n, err := s.file.Write(p)
	return n, Explain(s.path, err)
}
