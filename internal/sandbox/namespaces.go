package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// hostname is the same on every machine, because builds write it into their output.
const hostname = "localhost"

func askForNamespaces(attributes *syscall.SysProcAttr, policy Policy) {
	attributes.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS
	if !policy.Network {
		attributes.Cloneflags |= unix.CLONE_NEWNET
	}
	user, group := os.Geteuid(), os.Getegid()
	if policy.Root != nil {
		user, group = 0, 0
	}
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: user, HostID: os.Geteuid(), Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: group, HostID: os.Getegid(), Size: 1}}
	// Root reaches a workspace in another user's folder only if that user exists in the namespace.
	if os.Geteuid() == 0 && policy.Root == nil && mayMapOthers() {
		attributes.UidMappings = sameIDs("/proc/self/uid_map")
		attributes.GidMappings = sameIDs("/proc/self/gid_map")
	}
	// Without these, a user other than root would lose its rights in the namespaces at exec.
	attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN}
}

func mayMapOthers() bool {
	const needed = 1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID
	var held [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &held[0])
	return err == nil && held[0].Effective&needed == needed
}

// sameIDs maps each ID that exists here to itself.
func sameIDs(mapFile string) (ranges []syscall.SysProcIDMap) {
	text, _ := os.ReadFile(mapFile)
	for line := range strings.Lines(string(text)) {
		var first, outside, count int
		if _, err := fmt.Sscan(line, &first, &outside, &count); err == nil {
			ranges = append(ranges, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: count})
		}
	}
	return ranges
}

// While the new file system is put together, the machine's is at oldRoot.
const (
	oldRoot = "/old"
	newRoot = "/new"
)

// enterNamespaces replaces the supervisor's file system with the one that the policy describes.
func enterNamespaces(policy Policy) error {
	v := resolve(policy.Mounts)
	if err := makeStage(); err != nil {
		return fmt.Errorf("mounting is not allowed: %w", err)
	}
	if err := mountRoot(policy.Root); err != nil {
		return err
	}
	root, err := os.OpenRoot(newRoot)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := mountKernelFolders(root); err != nil {
		return err
	}
	for i, m := range v.mounts {
		if err := mount(root, m, accessAt(v.mounts[:i], m.At)); err != nil {
			return fmt.Errorf("%s: %w", m.Path, err)
		}
	}
	for path, target := range v.links {
		// A link inside a mounted folder is there already.
		if accessAt(v.mounts, filepath.Dir(path)) == Hidden {
			_ = root.MkdirAll("."+filepath.Dir(path), 0o755)
			_ = root.Symlink(target, "."+path)
		}
	}
	if err := seal(v, policy.Root != nil); err != nil {
		return err
	}
	if !policy.Network {
		if err := raiseLoopback(); err != nil {
			return fmt.Errorf("loopback: %w", err)
		}
	}
	// This form of pivot_root stacks the old root on the new one, from where it is taken off.
	return errors.Join(unix.Sethostname([]byte(hostname)), unix.Chdir(newRoot), unix.PivotRoot(".", "."), unix.Unmount(".", unix.MNT_DETACH), unix.Chdir("/"))
}

// makeStage moves the machine's files to oldRoot. It borrows /sys as a mount point, since every
// machine has that, and the move uncovers it again.
func makeStage() error {
	const stage = "/sys"
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := unix.Mount("tmpfs", stage, "tmpfs", 0, "mode=755"); err != nil {
		return err
	}
	return errors.Join(os.Mkdir(stage+oldRoot, 0o755), os.Mkdir(stage+newRoot, 0o755), unix.PivotRoot(stage, stage+oldRoot), unix.Chdir("/"))
}

func mountRoot(root *Root) error {
	if root == nil {
		return unix.Mount("tmpfs", newRoot, "tmpfs", 0, "mode=755")
	}
	escape := strings.NewReplacer(`\`, `\\`, ":", `\:`, ",", `\,`).Replace
	var layers []string
	for _, layer := range root.Layers {
		layers = append(layers, oldRoot+escape(layer))
	}
	options := fmt.Sprintf("userxattr,lowerdir=%s,upperdir=%s,workdir=%s", strings.Join(layers, ":"), oldRoot+escape(root.Changes), oldRoot+escape(root.Work))
	if root.Volatile {
		options += ",volatile"
	}
	if err := unix.Mount("overlay", newRoot, "overlay", 0, options); err != nil {
		return fmt.Errorf("no overlay can be mounted on %s: %w", root.Changes, err)
	}
	return nil
}

func mountKernelFolders(root *os.Root) error {
	for _, folder := range []struct{ at, kind, options string }{
		{"/proc", "proc", ""},
		{"/dev", "tmpfs", "mode=755"},
		{"/dev/shm", "tmpfs", "mode=1777"},
		{"/dev/pts", "devpts", "newinstance,ptmxmode=666"},
	} {
		if err := root.MkdirAll("."+folder.at, 0o755); err != nil {
			return err
		}
		if err := unix.Mount(folder.kind, newRoot+folder.at, folder.kind, unix.MS_NOSUID, folder.options); err != nil {
			return fmt.Errorf("%s: %w", folder.at, err)
		}
	}
	for name, target := range map[string]string{
		"fd": "/proc/self/fd", "stdin": "/proc/self/fd/0", "stdout": "/proc/self/fd/1", "stderr": "/proc/self/fd/2", "ptmx": "pts/ptmx",
	} {
		if err := root.Symlink(target, "dev/"+name); err != nil {
			return err
		}
	}
	// These belong to the machine's root, who may be our user.
	for _, name := range []string{"sys", "sysrq-trigger", "irq", "bus"} {
		path := newRoot + "/proc/" + name
		if err := bind(path, path, unix.MOUNT_ATTR_RDONLY); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("/proc/%s: %w", name, err)
		}
	}
	return nil
}

// mount applies one mount. around is what the mounts before it allow there.
func mount(root *os.Root, m Mount, around Access) error {
	if m.Access == around && m.Path == m.At {
		return nil
	}
	source, target := oldRoot+m.Path, newRoot+m.At
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	switch {
	case m.Access == Hidden && info.IsDir():
		return unix.Mount("tmpfs", target, "tmpfs", 0, "mode=755")
	case m.Access == Hidden:
		// A device that may not be opened gives an error, where an empty file would give a wrong answer.
		return bind(oldRoot+os.DevNull, target, unix.MOUNT_ATTR_RDONLY|unix.MOUNT_ATTR_NODEV)
	}
	if err := makeMountPoint(root, "."+m.At, info.IsDir()); err != nil {
		return err
	}
	// A device can be written to on a read-only mount, but its mode cannot be changed.
	if m.Access == Read || info.Mode()&fs.ModeDevice != 0 {
		return bind(source, target, unix.MOUNT_ATTR_RDONLY|unix.MOUNT_ATTR_NOSUID)
	}
	return bind(source, target, unix.MOUNT_ATTR_NOSUID)
}

func makeMountPoint(root *os.Root, name string, isDir bool) error {
	if isDir {
		return root.MkdirAll(name, 0o755)
	}
	info, err := root.Lstat(name)
	if err == nil && info.Mode()&fs.ModeSymlink == 0 {
		return nil
	}
	// A root's /etc/resolv.conf is often a link to nowhere.
	_ = root.Remove(name)
	return errors.Join(root.MkdirAll(filepath.Dir(name), 0o755), root.WriteFile(name, nil, 0o644))
}

func bind(source, target string, attributes uint64) error {
	if err := unix.Mount(source, target, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return err
	}
	return unix.MountSetattr(unix.AT_FDCWD, target, unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes})
}

// seal makes the folders that only hold mount points read-only, so that a write outside fails, and is not lost.
func seal(v view, hasRoot bool) error {
	var folders []string
	if !hasRoot {
		folders = append(folders, newRoot)
	}
	for i, m := range v.mounts {
		if m.Access == Hidden && accessAt(v.mounts[:i], m.At) != Hidden {
			folders = append(folders, newRoot+m.At)
		}
	}
	for _, folder := range folders {
		if err := unix.MountSetattr(unix.AT_FDCWD, folder, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
			return fmt.Errorf("%s: %w", folder, err)
		}
	}
	return nil
}

// raiseLoopback lets a %check talk to a server that it started.
func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket) //nolint:errcheck // Nothing was sent.
	loopback, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	loopback.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback)
}
