package sandbox

import (
	"errors"
	"runtime"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// The offsets in the kernel's seccomp_data. An argument's low half comes first.
const (
	numberOffset        = 0
	archOffset          = 4
	firstArgumentOffset = 16
)

// x32Calls is the first number of a second table of system calls on amd64.
const x32Calls = 0x40000000

func fail(errno unix.Errno) uint32 { return unix.SECCOMP_RET_ERRNO | uint32(errno) }

// filter is a seccomp program. Of its rules, the first that matches counts.
type filter []bpf.Instruction

func (f filter) on(action uint32, calls ...uint32) filter {
	for _, call := range calls {
		f = append(f, bpf.JumpIf{Cond: bpf.JumpEqual, Val: call, SkipFalse: 1}, bpf.RetConstant{Val: action})
	}
	return f
}

// filterFor closes what mounts and Landlock leave open.
func filterFor(policy Policy) filter {
	// Another table of system calls would pass all the rules by.
	f := filter{
		bpf.LoadAbsolute{Off: archOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: auditArch, SkipTrue: 1},
		bpf.RetConstant{Val: fail(unix.ENOSYS)},
		bpf.LoadAbsolute{Off: numberOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpGreaterOrEqual, Val: x32Calls, SkipFalse: 1},
		bpf.RetConstant{Val: fail(unix.ENOSYS)},
	}
	// The kernel's keyring is shared with the caller, and io_uring opens sockets with no system call.
	f = f.on(fail(unix.ENOSYS), unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_IO_URING_SETUP)
	// There is only one user, so a change of owner is made to succeed. An RPM's owners come from %attr.
	f = f.on(fail(0), chownCalls...)
	if policy.Watch {
		for call := range pathCalls {
			f = f.on(unix.SECCOMP_RET_USER_NOTIF, call)
		}
	}

	f = append(f,
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.SYS_SOCKET, SkipTrue: 1},
		bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW},
		bpf.LoadAbsolute{Off: firstArgumentOffset, Size: 4})
	internet := []uint32{unix.AF_INET, unix.AF_INET6}
	switch {
	case policy.Watch && !policy.Network:
		f = f.on(unix.SECCOMP_RET_USER_NOTIF, internet...)
	case policy.Network || policy.Kind == Namespaces:
		f = f.on(unix.SECCOMP_RET_ALLOW, internet...)
	}
	f = f.on(unix.SECCOMP_RET_ALLOW, unix.AF_NETLINK)
	// Landlock does not keep a program from the socket of an agent or a daemon.
	if policy.Kind == Namespaces {
		f = f.on(unix.SECCOMP_RET_ALLOW, unix.AF_UNIX)
	}
	return append(f, bpf.RetConstant{Val: fail(unix.ENETUNREACH)})
}

// enterSeccomp restricts the calling thread, and all that it starts. If the policy watches,
// it returns the descriptor on which the watched calls arrive.
func enterSeccomp(policy Policy) (listener int, err error) {
	if auditArch == 0 {
		return 0, errors.New("the system calls of " + runtime.GOARCH + " are not known")
	}
	instructions, err := bpf.Assemble(filterFor(policy))
	if err != nil {
		return 0, err
	}
	var code []unix.SockFilter
	for _, instruction := range instructions {
		code = append(code, unix.SockFilter{Code: instruction.Op, Jt: instruction.Jt, Jf: instruction.Jf, K: instruction.K})
	}
	// Without SPEC_ALLOW, an older kernel slows every filtered program down.
	flags := uintptr(unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW)
	if policy.Watch {
		flags |= unix.SECCOMP_FILTER_FLAG_NEW_LISTENER
	}
	program := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	descriptor, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, errno
	}
	return int(descriptor), nil
}

// pathCall is a system call that takes a path.
type pathCall struct {
	// fromFolder is set if the first argument is a folder's descriptor, and the second the path.
	fromFolder bool
	opens      bool
}
