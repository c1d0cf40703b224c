//go:build hosts

package hosts

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caasrel/caasrel/e2e/internal/rig"
)

// recipe is all that decides what the hosts' root holds.
var recipe = []string{
	"--variant=minbase",
	"--include=busybox-static,ca-certificates,conntrack,containerd,containernetworking-plugins,curl,dbus,dnf,haproxy," +
		"iproute2,iptables,kmod,mount,openssh-server,procps,python3,rpm,runc,sudo,systemd,systemd-sysv",
	"bookworm",
}

// The mirror and the proxy are apt's own. With no mirror, debootstrap takes its default.
const bootstrapScript = `mount --make-rprivate / && mount -t proc proc /proc || exit
eval "$(apt-config shell http_proxy Acquire::http::Proxy)"
export http_proxy
"$@" $(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
exit $?`

// cachedRoot returns a Debian root, which it makes once for each recipe.
func cachedRoot(ctx context.Context, cache string) (root string, err error) {
	digest := sha256.Sum256([]byte(strings.Join(recipe, " ")))
	root = filepath.Join(cache, fmt.Sprintf("root-%x", digest[:6]))
	if _, err := os.Stat(root); err == nil {
		return root, nil
	}
	fmt.Println("Making the hosts' Debian root in", root)
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return "", err
	}
	partial, err := os.MkdirTemp(cache, "partial-")
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(partial)) }()
	ctx, cancel := context.WithTimeout(ctx, 20*time.Minute)
	defer cancel()
	made := filepath.Join(partial, "root")
	args := slices.Concat([]string{"-c", bootstrapScript, "init", rig.Tool("debootstrap")}, recipe, []string{made})
	if out, err := isolated(ctx, 0, args...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("debootstrap: %w\n%s", err, tail(string(out), 20))
	}
	return root, os.Rename(made, root)
}

// debianFiles returns the files of the root that match the patterns, with the libraries that they need.
func debianFiles(t *testing.T, patterns string) map[string][]byte {
	t.Helper()
	script := fmt.Sprintf(`{ ls %[1]s; ldd %[1]s | grep -o '/[^ ]* (' | tr -d ' ('; } | sort -u | tar -ch --hard-dereference -T -`, patterns)
	archive := tar.NewReader(strings.NewReader(run(t, "chroot", debianRoot, "sh", "-c", script)))
	files := map[string][]byte{}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		must(t, err)
		files[header.Name], err = io.ReadAll(archive)
		must(t, err)
	}
}
