//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/caasrel/caasrel/e2e/internal/rig"
)

func TestSmokePasses(t *testing.T) {
	for _, args := range [][]string{
		{"build", "--smoke", "--dry-run"},
		{"smoke", "--set", "etcd.mode=proxy", "--set", "networking=flannel"},
		{"smoke", "--set", "networking=kube-router"},
	} {
		stock(t).ok(args...)
	}
}

func TestSmokeCatchesPlainEndpoints(t *testing.T) {
	w := stock(t)
	registry, meter := meteredRegistry(t)
	w.pushTo(registry)
	w.edit(masterDefaults, "%}https://", "%}http://")
	contains(t, w.fails("build"), "[etcd-tls]")
	w.edit("caasrel.yaml", "version: 1", "waive: [{rule: etcd-tls, reason: to see it fail}]")
	_, failure, _ := strings.Cut(w.fails("build", "--smoke"), "error: ")
	contains(t, failure, "etcd")
	equal(t, "writes", meter.Writes.Load(), 0)
}

func background(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
}

func freePort(t *testing.T) string {
	t.Helper()
	address, err := rig.FreeAddress()
	must(t, err)
	_, port, _ := net.SplitHostPort(address)
	return port
}

func TestKubectlReachesTheAPIServerThroughHAProxy(t *testing.T) {
	t.Parallel()
	t.Run("IPv4", func(t *testing.T) { reachThroughHAProxy(t, "private_ip=127.0.0.1", "localhost") })
	t.Run("name", func(t *testing.T) { reachThroughHAProxy(t, "ansible_host=localhost", "localhost") })
	t.Run("IPv6", func(t *testing.T) {
		l, err := net.Listen("tcp", "[::1]:0")
		if err != nil {
			t.Skip("this machine has no IPv6 loopback: ", err)
		}
		must(t, l.Close())
		reachThroughHAProxy(t, "private_ip=::1", "::1")
	})
}

func reachThroughHAProxy(t *testing.T, address, endpoint string) {
	w := stock(t)
	write(t, w.path("hosts.ini"), fmt.Sprintf("[caas_master]\nmaster-1 %s etcd_metrics_port=%s etcd_data_dir=%s\n[all:vars]\ncaas={'etcd_api_port': %s, 'etcd_peer_port': %s}\n",
		address, freePort(t), w.path("data"), freePort(t), freePort(t)))
	write(t, w.path("values.yaml"), fmt.Sprintf("loadBalancer: {host: %q, listenPort: %s, destinationPort: %s, algorithm: leastconn, extraTargets: [{listenPort: %s, destinationPort: %s}]}",
		endpoint, freePort(t), freePort(t), freePort(t), freePort(t)))
	site := []string{"-i", "hosts.ini", "--values", "values.yaml"}
	w.ok(append([]string{"pki"}, site...)...)
	key := read(t, w.path("pki/hosts/master-1/etc/kubernetes/ssl/apiserver1-key.pem"))
	contains(t, w.ok(append([]string{"pki"}, site...)...), "Wrote 0 files")
	equal(t, "the key after a second run", read(t, w.path("pki/hosts/master-1/etc/kubernetes/ssl/apiserver1-key.pem")), key)
	info, err := os.Stat(w.path("pki/admin.kubeconfig"))
	must(t, err)
	equal(t, "mode", info.Mode().Perm(), 0o600)

	w.ok(append([]string{"render", "kubernetes", "etcd", "--host", "master-1", "--out", "host", "--no-digests"}, site...)...)
	// What listens everywhere on a real host stays on loopback here.
	local := strings.NewReplacer("=/etc/", "="+w.path("pki/hosts/master-1/etc")+"/", "0.0.0.0", "127.0.0.1", "bind :::", "bind [::1]:", "bind :", "bind 127.0.0.1:")
	flags := decode[struct {
		Etcd      []string `json:"etcd_params"`
		APIServer []string `json:"apiserver_params"`
	}](t, local.Replace(read(t, w.path("host/variables.json"))))
	config := w.path("host/kube_master/haproxy.cfg")
	run(t, "haproxy", "-c", "-f", config)
	contains(t, read(t, config), "balance leastconn", "listen extra-")
	write(t, config, local.Replace(read(t, config)))
	background(t, judge(t, "etcd", flags.Etcd...))
	background(t, judge(t, "kube-apiserver", append(flags.APIServer, "--endpoint-reconciler-type=none")...))
	background(t, judge(t, "haproxy", "-db", "-f", config))
	var o outcome
	for range 120 {
		if o = execute(t, judge(t, "kubectl", "--kubeconfig", w.path("pki/admin.kubeconfig"), "--request-timeout=5s", "get", "namespace", "default")); o.code == 0 {
			break
		}
		time.Sleep(500 * time.Millisecond)
	}
	contains(t, o.all(), "Active")
}
