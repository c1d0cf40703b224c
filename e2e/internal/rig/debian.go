package rig

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// debianRecipe is all that decides what the Debian root holds. One root serves as the
// hosts' system and as the builder image, since making one takes minutes.
var debianRecipe = []string{
	"--variant=minbase",
	"--include=busybox-static,ca-certificates,conntrack,containerd,containernetworking-plugins,curl,dbus,dnf,haproxy," +
		"iproute2,iptables,kmod,mount,openssh-server,procps,python3,rpm,runc,sudo,systemd,systemd-sysv," +
		"bzip2,elfutils,file,gcc,golang-go,libc6-dev,make,patch,pkgconf,xz-utils",
	"bookworm",
}

// The mirror and the proxy are apt's own. With no mirror, debootstrap takes its default.
const bootstrapScript = `mount --make-rprivate / && mount -t proc proc /proc || exit
eval "$(apt-config shell http_proxy Acquire::http::Proxy)"
export http_proxy
"$@" $(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
exit $?`

// inTools returns a path in the tools' folder, with a name that changes when the recipe does.
func inTools(name string, recipe ...string) string {
	digest := sha256.Sum256([]byte(strings.Join(recipe, " ")))
	return filepath.Join(filepath.Dir(os.Getenv("CAASREL_TOOLS")), fmt.Sprintf("%s-%x", name, digest[:6]))
}

// DebianRoot returns a Debian root, which it makes once for each recipe. That needs root.
func DebianRoot(ctx context.Context) (root string, err error) {
	root = inTools("hosts/root", debianRecipe...)
	if _, err := os.Stat(root); err == nil {
		return root, nil
	}
	fmt.Println("Making a Debian root in", root)
	if err := os.MkdirAll(filepath.Dir(root), 0o700); err != nil {
		return "", err
	}
	partial, err := os.MkdirTemp(filepath.Dir(root), "partial-")
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(partial)) }()
	ctx, cancel := context.WithTimeout(ctx, 20*time.Minute)
	defer cancel()
	made := filepath.Join(partial, "root")
	args := slices.Concat([]string{"-c", bootstrapScript, "init", Tool("debootstrap")}, debianRecipe, []string{made})
	cmd := exec.CommandContext(ctx, "/bin/sh", args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWPID, Pdeathsig: syscall.SIGKILL, Setsid: true}
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("debootstrap: %w\n%s", err, out[max(0, len(out)-2000):])
	}
	return root, os.Rename(made, root)
}
