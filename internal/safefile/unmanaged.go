package safefile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/caasrel/caasrel/internal/problem"
)

var errIrregular = errors.New("not a regular file")

// Open opens a regular file. It refuses a pipe or a device, which could block or never end.
func Open(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		_ = f.Close()
		return nil, &fs.PathError{Op: "read", Path: path, Err: errIrregular}
	}
	return f, nil
}

// Read returns the content of what Open accepts.
func Read(path string) ([]byte, error) {
	f, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(f)
}

// headSize is how much of a file tells its kind.
const headSize = 64 << 10

// Head returns the start of a file, or nil if it cannot be read.
func Head(path string) []byte {
	f, err := Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, headSize))
	return head
}

// Unmanaged is the refusal to replace what caasrel did not write.
func Unmanaged(path string) error {
	return problem.In(path, "caasrel did not write this, and does not replace it").Hint("move it away, or write the output somewhere else")
}

// MayReplace fails unless path is free, an empty file, or a file that isOurs accepts.
func MayReplace(path string, isOurs func(path string) bool) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return Explain(path, err)
	case info.Mode().IsRegular() && info.Size() == 0:
		return nil
	case info.Mode().Type() == fs.ModeSymlink:
		info, err = os.Stat(path)
	}
	if err != nil || !info.Mode().IsRegular() || !isOurs(path) {
		return Unmanaged(path)
	}
	return nil
}

// Same reports whether two paths lead to one file or folder.
func Same(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
