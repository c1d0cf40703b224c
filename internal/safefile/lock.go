package safefile

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

// pause is the time between two tries of something that another process holds up.
const pause = 25 * time.Millisecond

// Holder is one command, with the folders that it has locked. The kernel's lock is per open
// file, so a command that named one folder twice, as with --out ., would wait for itself.
type Holder struct {
	mu      sync.Mutex
	folders []fs.FileInfo
}

func (h *Holder) has(folder fs.FileInfo) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.ContainsFunc(h.folders, func(held fs.FileInfo) bool { return os.SameFile(held, folder) })
}

func (h *Holder) add(folder fs.FileInfo) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.folders = append(h.folders, folder)
}

func (h *Holder) remove(folder fs.FileInfo) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.folders = slices.DeleteFunc(h.folders, func(held fs.FileInfo) bool { return held == folder })
}

// Lock takes a folder's exclusive lock, which the kernel frees if the process
// dies. It calls waiting once if another process holds it.
func Lock(ctx context.Context, dir string, waiting func()) (unlock func(), err error) {
	return new(Holder).Lock(ctx, dir, waiting)
}

// Lock is like the function Lock, but grants at once a folder that the holder has, by whichever
// path it is named. A nil Holder has none.
func (h *Holder) Lock(ctx context.Context, dir string, waiting func()) (unlock func(), err error) {
	if h == nil {
		h = new(Holder)
	}
	f, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, Explain(dir, err)
	}
	folder, err := f.Stat()
	if err != nil || h.has(folder) {
		_ = f.Close()
		return func() {}, err
	}
	// A file system without locks is no reason to refuse the work.
	err = await(ctx, waiting, func() bool {
		return !errors.Is(syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
	})
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	h.add(folder)
	return func() {
		h.remove(folder)
		_ = f.Close()
	}, nil
}

// await repeats try until it succeeds or ctx ends. It calls waiting after the first failure.
func await(ctx context.Context, waiting func(), try func() bool) error {
	for first := true; !try(); first = false {
		if first && waiting != nil {
			waiting()
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
	return nil
}
