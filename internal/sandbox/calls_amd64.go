package sandbox

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

var chownCalls = []uint32{unix.SYS_CHOWN, unix.SYS_LCHOWN, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT}

var pathCalls = map[uint32]pathCall{
	unix.SYS_OPEN:       {opens: true},
	unix.SYS_OPENAT:     {opens: true, fromFolder: true},
	unix.SYS_STAT:       {},
	unix.SYS_ACCESS:     {},
	unix.SYS_NEWFSTATAT: {fromFolder: true},
	unix.SYS_STATX:      {fromFolder: true},
	unix.SYS_FACCESSAT:  {fromFolder: true},
	unix.SYS_FACCESSAT2: {fromFolder: true},
}
