package store

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/caasrel/caasrel/internal/problem"
)

// File is a file on disk whose content is known.
type File struct {
	Blob
	Path string `json:"-"`
	// state is nil in a File that was decoded, and not hashed.
	state *state
}

// state is what hashing learned of a file. It is a pointer in File, so that long lists stay small.
type state struct {
	stamp stamp
	// byDigest marks a blob of the cache. Another process may write it again, so its stamp is not compared.
	byDigest bool
	// held is the content of a tiny file, which later readers need not open.
	held string
	// lazy is set if the content has not been fetched.
	lazy *lazy
}

// IsHeld reports whether the content is in memory.
func (f File) IsHeld() bool { return f.held() != "" }

func (f File) held() string {
	if f.state == nil {
		return ""
	}
	return f.state.held
}

// Opening a tiny file costs more than all else that is done with it, so the
// process holds up to maxHeld bytes of those below worthHolding.
const (
	worthHolding = 2 << 10
	maxHeld      = 16 << 20
)

var heldBytes atomic.Int64

var buffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

// CopyTo writes the content to w, and fails if the file changed since it was hashed.
func (f File) CopyTo(w io.Writer) error {
	buffer := buffers.Get().(*[128 << 10]byte)
	defer buffers.Put(buffer)
	if held := f.held(); held != "" {
		_, err := w.Write(append(buffer[:0], held...))
		return err
	}
	r, err := f.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	// The wrapper hides w's ReadFrom, which would allocate a buffer for each file.
	_, err = io.CopyBuffer(struct{ io.Writer }{w}, r, buffer[:])
	return err
}

// Open returns the content. Reading fails at its end if the file changed since
// it was hashed.
func (f File) Open() (io.ReadCloser, error) {
	if f.IsHeld() {
		return io.NopCloser(strings.NewReader(f.held())), nil
	}
	f, err := f.OnDisk()
	if err != nil {
		return nil, err
	}
	file, err := open(f.Path, os.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	return &guarded{file, f}, nil
}

// open is os.OpenFile less its five system calls for polling, which a file on
// disk never needs. They are most of the cost of a small file.
func open(path string, flags int, mode fs.FileMode) (*os.File, error) {
	for {
		fd, err := syscall.Open(path, flags|syscall.O_CLOEXEC, uint32(mode.Perm()))
		if err == nil {
			return os.NewFile(uintptr(fd), path), nil
		} else if !errors.Is(err, syscall.EINTR) {
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
	}
}

// Bytes returns the content of a small file.
func (f File) Bytes() ([]byte, error) {
	r, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data := bytes.NewBuffer(make([]byte, 0, f.Size+bytes.MinRead))
	_, err = data.ReadFrom(r)
	return data.Bytes(), err
}

// Head returns up to n first bytes, to tell the file's kind by. A failure is
// left to whoever reads it whole.
func (f File) Head(n int) []byte {
	if l := f.lazy(); l != nil && n <= len(l.head) {
		return l.head[:n]
	}
	if held := f.held(); held != "" {
		return []byte(held[:min(n, len(held))])
	}
	r, err := f.Open()
	if err != nil {
		return nil
	}
	defer r.Close()
	head := make([]byte, n)
	n, _ = io.ReadFull(r, head)
	return head[:n]
}

type guarded struct {
	file *os.File
	want File
}

func (g *guarded) Close() error { return g.file.Close() }

func (g *guarded) Read(p []byte) (int, error) {
	n, err := g.file.Read(p)
	if errors.Is(err, io.EOF) {
		err = cmp.Or(g.want.unchanged(g.file), err)
	}
	return n, err
}

// CopyAs writes the content to a new file, inside the kernel where it can.
func (f File) CopyAs(path string, mode fs.FileMode) error {
	to, err := open(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	return errors.Join(f.fill(to), to.Chmod(mode), to.Close())
}

func (f File) fill(to *os.File) error {
	if f.IsHeld() {
		_, err := to.WriteString(f.held())
		return err
	}
	from, err := open(f.Path, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer from.Close()
	_, err = io.Copy(to, from)
	return errors.Join(err, f.unchanged(from))
}

// Unchanged fails if the file changed since it was hashed.
func (f File) Unchanged() error {
	file, err := open(f.Path, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	return f.unchanged(file)
}

func (f File) unchanged(open *os.File) error {
	if f.state != nil && f.state.byDigest {
		return nil
	}
	if info, err := open.Stat(); err != nil || f.state == nil || stampOf(info) != f.state.stamp {
		return problem.In(f.Path, "changed while it was being read").Hint("run the command again")
	}
	return nil
}
