//go:build hosts

// Package hosts deploys and upgrades the stock release on three masters and a
// worker, which live in namespaces of this machine. `make hosts` runs one
// deploy and one upgrade, and `make release-check` runs the other scenarios.
package hosts

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/caasrel/caasrel/e2e/internal/rig"
)

var (
	caasrelFlag = flag.String("caasrel", "../../bin/caasrel", "the `program` to test")
	keep        = flag.Bool("keep", false, "leave the hosts up at the end, until interrupted")
	years       = flag.Bool("years", false, "start from the last release's roles and from earlier programs, and run the long scenarios")
	network     = flag.String("network", "none", "the stock `network` to deploy, whose images must be under -images")
	images      = flag.String("images", "", "an absolute `path` with OCI layouts, such as quay.io/calico/node, that replace the stand-ins")
)

// The outer process hands these to the one in the namespaces.
var (
	workDir    = os.Getenv("CAASREL_HOSTS_DIR")
	debianRoot = os.Getenv("CAASREL_HOSTS_ROOT")
)

// The shell is the first process of the namespaces. It reaps orphans, and with
// its end the kernel ends every other process, mount and network device.
const initScript = `mount --make-rprivate / && mount -t proc proc /proc && mount -t tmpfs tmpfs /run && "$@"; exit $?`

func TestMain(m *testing.M) {
	flag.Parse()
	if workDir != "" {
		os.Exit(m.Run())
	}
	if lack := lacking(); lack != "" {
		fmt.Println("The test hosts need", lack)
		if os.Getenv("CI") != "" {
			os.Exit(1)
		}
		fmt.Println("SKIP")
		return
	}
	if err := runIsolated(); err != nil {
		fmt.Println("hosts:", err)
		os.Exit(1)
	}
}

func lacking() string {
	if os.Geteuid() != 0 {
		return "root, to make namespaces and mounts."
	}
	for _, name := range strings.Fields("ansible-playbook debootstrap docker-registry gcc ip nsenter rpm runc ssh ssh-keygen") {
		if rig.Tool(name) == "" {
			return name + ": .ci/run lists the packages."
		}
	}
	for _, name := range strings.Fields("coredns etcd etcdctl kube-apiserver kubectl kubelet") {
		if rig.Binary(name) == "" {
			return "the real " + name + ": run `make hosts` with micromamba installed."
		}
	}
	for _, set := range strings.Fields("ansible containerd-2 etcd-3.5 previous") {
		if _, err := os.Stat(inTools(set + ".done")); err != nil {
			return "the programs of the set " + set + ": run `make hosts`."
		}
	}
	return ""
}

// tools is where `make` has installed each set of programs.
var tools = filepath.Dir(os.Getenv("CAASREL_TOOLS"))

func inTools(parts ...string) string { return filepath.Join(tools, filepath.Join(parts...)) }

// runIsolated runs the tests again in new namespaces, and removes what outlives those.
func runIsolated() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGPIPE)
	defer stop()
	root, err := rig.DebianRoot(ctx)
	if err != nil {
		return err
	}
	if _, err := rig.BuilderImage(ctx); err != nil {
		return err
	}
	// Not in /tmp, which may be a file system that cannot hold an overlay.
	dir, err := os.MkdirTemp(filepath.Dir(root), "caasrel-hosts-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, removeCgroups(filepath.Base(dir)), os.RemoveAll(dir)) }()

	cmd := isolated(ctx, append([]string{"-c", initScript, "init"}, os.Args...)...)
	cmd.Env = append(os.Environ(), "CAASREL_HOSTS_DIR="+dir, "CAASREL_HOSTS_ROOT="+root, "CAASREL_HOSTS_PID="+strconv.Itoa(os.Getpid()))
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	enter := fmt.Sprintf("#!/bin/sh\nexec nsenter --target %d --net --mount --pid env -C \"$PWD\" \"$@\"\n", cmd.Process.Pid)
	return errors.Join(os.WriteFile(filepath.Join(dir, "run"), []byte(enter), 0o755), cmd.Wait())
}

// isolated is a shell with its own mounts and processes, which cannot outlive this one.
func isolated(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/bin/sh", args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWNET,
		Pdeathsig:  syscall.SIGKILL,
		Setsid:     true,
	}
	return cmd
}

// removeCgroups removes the hosts' groups from each hierarchy, children first.
func removeCgroups(name string) error {
	var groups []string
	// Others' groups come and go during the walk, so its errors mean nothing.
	_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && strings.Contains(path, "/"+name+"-") {
			groups = append(groups, path)
		}
		return nil
	})
	for _, group := range slices.Backward(groups) {
		if err := poll(30*time.Second, func() error { return os.Remove(group) }); err != nil {
			return err
		}
	}
	return nil
}
