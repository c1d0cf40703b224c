//go:build hosts

package hosts

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// gateway is the test's own address on the hosts' network. Nothing lies beyond it.
const gateway = "10.77.0.1"

// operatorSetting is in containerd's configuration before the roles first see it.
const operatorSetting = "max_container_log_line_size = 23456"

type host struct{ name, address, pods string }

// These are the hosts of testdata/hosts.yaml.
var (
	masters = []host{
		{"m1", "10.77.0.11", "10.244.11.0/24"},
		{"m2", "10.77.0.12", "10.244.12.0/24"},
		{"m3", "10.77.0.13", "10.244.13.0/24"},
	}
	worker   = host{"w1", "10.77.0.14", "10.244.14.0/24"}
	allHosts = append(slices.Clone(masters), worker)
)

// file returns where the test sees a file of the host.
func (h host) file(name string) string { return at("hosts", h.name, "root", name) }

func (h host) try(script string) (string, error) {
	return try("runc", "--root", at("runc"), "exec", h.name, "timeout", "60", "sh", "-ec", script)
}

func (h host) run(t *testing.T, script string) string {
	t.Helper()
	out, err := h.try(script)
	must(t, err)
	return out
}

// fill returns a file of testdata with each ${name} replaced.
func fill(t *testing.T, name string, values map[string]string) string {
	t.Helper()
	return os.Expand(read(t, filepath.Join("testdata", name)), func(key string) string { return values[key] })
}

func ip(t *testing.T, format string, args ...any) {
	t.Helper()
	run(t, "ip", strings.Fields(fmt.Sprintf(format, args...))...)
}

func startHosts(t *testing.T) {
	ip(t, "link set lo up")
	ip(t, "link add hosts up type bridge")
	ip(t, "address add %s/24 dev hosts", gateway)
	run(t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", at("id"))
	for _, h := range allHosts {
		h.connect(t)
		h.install(t)
		if *network == "none" {
			h.routePods(t)
		}
		start(t, at("hosts", h.name, "console.log"), "runc", "--root", at("runc"), "run", "--no-new-keyring", "--bundle", at("hosts", h.name), h.name)
	}
	for _, h := range allHosts {
		must(t, poll(2*time.Minute, func() error {
			_, err := h.try("systemctl is-active ssh; systemctl is-active containerd")
			return err
		}))
	}
}

func (h host) connect(t *testing.T) {
	ip(t, "netns add %s", h.name)
	ip(t, "link add %[1]s up master hosts type veth peer name eth0 netns %[1]s", h.name)
	ip(t, "-n %s link set lo up", h.name)
	ip(t, "-n %s link set eth0 up", h.name)
	ip(t, "-n %s address add %s/24 dev eth0", h.name, h.address)
	ip(t, "-n %s route add default via %s", h.name, gateway)
}

// containerdConfig has version 2 of the format on two hosts, and version 3 on the others.
func (h host) containerdConfig() string {
	if slices.Index(allHosts, h) < 2 {
		return "version = 2\n\n[plugins.'io.containerd.grpc.v1.cri']\n  " + operatorSetting + "\n"
	}
	config := "version = 3\n\n[plugins.'io.containerd.cri.v1.runtime']\n  " + operatorSetting + "\n"
	if *years {
		return config
	}
	// containerd 2.2 writes this list, with which the last release's roles could not pull.
	return config + "\n[plugins.'io.containerd.cri.v1.images'.registry]\n  config_path = '/etc/containerd/certs.d:/etc/docker/certs.d'\n"
}

// install gives the host a writable layer over the Debian root and containerd 2.
func (h host) install(t *testing.T) {
	home := at("hosts", h.name)
	for _, dir := range []string{"root", "changes", "scratch", "containerd", "etcd", "kubelet"} {
		must(t, os.MkdirAll(filepath.Join(home, dir), 0o755))
	}
	layers := fmt.Sprintf("lowerdir=%s:%s,upperdir=%[3]s/changes,workdir=%[3]s/scratch", inTools("containerd-2"), debianRoot, home)
	must(t, syscall.Mount("overlay", h.file("/"), "overlay", 0, layers))
	for name, text := range map[string]string{
		"/boot.sh":                    read(t, "testdata/boot.sh"),
		"/etc/containerd/config.toml": h.containerdConfig(),
		"/etc/dnf/vars/releasever":    "9\n",
		"/etc/hostname":               h.name + "\n",
		"/etc/hosts":                  "127.0.0.1 localhost\n" + h.address + " " + h.name + "\n",
		"/etc/machine-id":             "",
		"/etc/resolv.conf":            "nameserver " + gateway + "\n",
		"/etc/rpm/macros":             "%_dbpath /var/lib/rpm\n",
		"/root/.ssh/authorized_keys":  read(t, at("id.pub")),
	} {
		write(t, h.file(name), text)
	}
	// A relative cgroup keeps the host within the limits of whoever runs the test.
	write(t, filepath.Join(home, "config.json"), fill(t, "runtime.json", map[string]string{
		"name":         h.name,
		"cgroup":       filepath.Base(workDir) + "-" + h.name,
		"capabilities": toJSON(t, capabilities(t)),
	}))
}

// capabilities are this process's own, less those that set the clock or load modules.
func capabilities(t *testing.T) []string {
	_, rest, _ := strings.Cut(run(t, "setpriv", "--dump"), "Capability bounding set: ")
	line, _, _ := strings.Cut(rest, "\n")
	var names []string
	for name := range strings.SplitSeq(line, ",") {
		if name != "sys_time" && name != "sys_module" {
			names = append(names, "CAP_"+strings.ToUpper(name))
		}
	}
	return names
}

// routePods is the network of a team that brings its own: a bridge, and a route to each other host.
func (h host) routePods(t *testing.T) {
	write(t, h.file("/etc/cni/net.d/10-pods.conflist"), fill(t, "bridge.conflist", map[string]string{"subnet": h.pods}))
	for _, other := range allHosts {
		if other != h {
			ip(t, "-n %s route add %s via %s", h.name, other.pods, other.address)
		}
	}
}
