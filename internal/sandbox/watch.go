package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// notification is the kernel's seccomp_notif.
type notification struct {
	id            uint64
	pid, _        uint32
	call, _       uint32
	_             uint64
	argumentWords [6]uint64
}

// response is the kernel's seccomp_notif_resp.
type response struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

// watcher records what a program tries. It only explains failures: what the program
// may do is decided by the kernel.
type watcher struct {
	mu               sync.Mutex
	opened, examined map[string]bool
	network          bool
}

func newWatcher() *watcher { return &watcher{opened: map[string]bool{}, examined: map[string]bool{}} }

func (w *watcher) serve(listener int) {
	for {
		var n notification
		err := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n))
		if errors.Is(err, unix.EINTR) || errors.Is(err, unix.ENOENT) {
			continue
		}
		if err != nil {
			return
		}
		answer := w.record(n)
		_ = ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&answer)) // The caller may have been killed.
	}
}

func (w *watcher) record(n notification) response {
	w.mu.Lock()
	defer w.mu.Unlock()
	if n.call == unix.SYS_SOCKET {
		w.network = true
		return response{id: n.id, errno: -int32(unix.ENETUNREACH)}
	}
	call := pathCalls[n.call]
	if path := pathOf(n, call); path != "" && call.opens {
		w.opened[path] = true
	} else if path != "" {
		w.examined[path] = true
	}
	return response{id: n.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
}

// pathOf returns the absolute path that a call names, or "" if that cannot be read.
func pathOf(n notification, call pathCall) string {
	folder, address := "cwd", n.argumentWords[0]
	if call.fromFolder {
		address = n.argumentWords[1]
		if descriptor := int32(n.argumentWords[0]); descriptor != unix.AT_FDCWD {
			folder = fmt.Sprint("fd/", descriptor)
		}
	}
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", n.pid))
	if err != nil {
		return ""
	}
	defer memory.Close()
	buffer := make([]byte, unix.PathMax)
	_, _ = memory.ReadAt(buffer, int64(address)) // The path may end just before the mapping does.
	name, _, _ := bytes.Cut(buffer, []byte{0})
	if len(name) == 0 || name[0] == '/' {
		return string(name)
	}
	dir, err := os.Readlink(fmt.Sprintf("/proc/%d/%s", n.pid, folder))
	if err != nil {
		return ""
	}
	return filepath.Join(dir, string(name))
}

func (w *watcher) report() Report {
	w.mu.Lock()
	defer w.mu.Unlock()
	return Report{Opened: slices.Sorted(maps.Keys(w.opened)), Examined: slices.Sorted(maps.Keys(w.examined)), Network: w.network}
}

func ioctl(descriptor int, request uintptr, argument unsafe.Pointer) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(descriptor), request, uintptr(argument)); errno != 0 {
		return errno
	}
	return nil
}
