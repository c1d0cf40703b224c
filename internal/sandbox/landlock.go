package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/caasrel/caasrel/internal/paths"
)

// The versions of Landlock that matter here.
const (
	// oldestLandlock, of Linux 6.2, is the first that keeps a file from being truncated.
	oldestLandlock = 3
	// scopedLandlock, of Linux 6.12, also keeps signals from other processes.
	scopedLandlock = 6
)

const (
	readRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	fileRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	// allRights are those of oldestLandlock, whose last is the right to truncate.
	allRights = unix.LANDLOCK_ACCESS_FS_TRUNCATE<<1 - 1
)

// ruleset is the descriptor of a Landlock ruleset.
type ruleset uintptr

// enterLandlock restricts the calling thread, and all that it starts, to a policy's mounts.
func enterLandlock(policy Policy) error {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return errno
	}
	if version < oldestLandlock {
		return fmt.Errorf("the kernel has version %d of it, and %d is needed", version, oldestLandlock)
	}
	attributes := unix.LandlockRulesetAttr{Handled_access_fs: allRights}
	if version >= scopedLandlock {
		attributes.Scoped = unix.LANDLOCK_SCOPE_SIGNAL
	}
	descriptor, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attributes)), unsafe.Sizeof(attributes), 0)
	if errno != 0 {
		return errno
	}
	// A pattern such as /etc/*-release must find the files that are given.
	if err := ruleset(descriptor).allow("/etc", unix.LANDLOCK_ACCESS_FS_READ_DIR); err != nil {
		return err
	}
	mounts := resolve(policy.Mounts).mounts
	for _, m := range mounts {
		rights := uint64(readRights)
		if m.Access == Write {
			rights = allRights
		}
		if m.Access == Hidden {
			continue
		}
		if err := ruleset(descriptor).allowAround(m.Path, rights, mounts); err != nil {
			return err
		}
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, descriptor, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// allowAround allows path, less what is hidden below it. Landlock cannot take a right back
// further down, so a folder with something hidden is allowed entry by entry.
func (r ruleset) allowAround(path string, rights uint64, mounts []Mount) error {
	hides := func(m Mount) bool { return m.Access == Hidden && paths.Within(path, m.Path) }
	if !slices.ContainsFunc(mounts, hides) {
		return r.allow(path, rights)
	}
	if slices.ContainsFunc(mounts, func(m Mount) bool { return m.Access == Hidden && m.Path == path }) {
		return nil
	}
	if err := r.allow(path, unix.LANDLOCK_ACCESS_FS_READ_DIR); err != nil {
		return err
	}
	entries, _ := os.ReadDir(path) // What cannot be listed stays hidden.
	for _, entry := range entries {
		if err := r.allowAround(filepath.Join(path, entry.Name()), rights, mounts); err != nil {
			return err
		}
	}
	return nil
}

func (r ruleset) allow(path string, rights uint64) error {
	// A link gets a rule of its own, and none for what it leads to.
	file, err := os.OpenFile(path, unix.O_PATH|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil //nolint:nilerr // What we cannot reach, the program could not either.
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.IsDir() {
		rights &= fileRights
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(file.Fd())}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(r), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 {
		return fmt.Errorf("%s: %w", path, errno)
	}
	return nil
}
