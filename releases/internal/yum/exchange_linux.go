package yum

import "golang.org/x/sys/unix"

// exchange swaps two folders in one step. Some file systems, such as NFS, cannot.
func exchange(a, b string) error {
	return unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE)
}
