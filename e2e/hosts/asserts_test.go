//go:build hosts

package hosts

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

func assertNodesReady(t *testing.T) {
	t.Helper()
	for _, h := range allHosts {
		must(t, poll(3*time.Minute, func() error {
			_, err := tryKubectl("wait", "--for", "condition=Ready", "--timeout", "5s", "node/"+h.name)
			return err
		}))
	}
}

func assertMastersMarked(t *testing.T) {
	t.Helper()
	const key = "node-role.kubernetes.io/control-plane"
	for _, h := range allHosts {
		want := slices.Contains(masters, h)
		labels := kubectl(t, "get", "node", h.name, "--output", "jsonpath={.metadata.labels}")
		if strings.Contains(labels, `"`+key+`":""`) != want {
			t.Errorf("%s has the labels %s", h.name, labels)
		}
		taints := kubectl(t, "get", "node", h.name, "--output", "jsonpath={range .spec.taints[*]}{.key}:{.effect} {end}")
		if strings.Contains(taints, key+":NoSchedule") != want {
			t.Errorf("%s has the taints %q", h.name, taints)
		}
	}
}

// assertServiceReached has the pod on the worker ask, by the service's name, the pod on a master.
func assertServiceReached(t *testing.T) {
	t.Helper()
	assertReached(t, "web")
}

func assertReached(t *testing.T, service string) {
	t.Helper()
	must(t, poll(3*time.Minute, func() error {
		page, err := tryKubectl("exec", "deployment/client", "--", "/bin/busybox", "timeout", "10", "/bin/busybox", "wget", "-qO-", "http://"+service+".default.svc.cluster.local")
		if err == nil && page != greeting {
			return fmt.Errorf("the service answered %q", page)
		}
		return err
	}))
}

func assertOperatorSettingKept(t *testing.T) {
	t.Helper()
	for _, h := range allHosts {
		if !strings.Contains(h.run(t, "containerd config dump"), operatorSetting) {
			t.Errorf("containerd on %s lost %s", h.name, operatorSetting)
		}
	}
}

func assertPasswordUnlogged(t *testing.T) {
	t.Helper()
	logs := map[string]string{"Ansible's log": read(t, at("ansible.log"))}
	for _, h := range allHosts {
		logs["the journal of "+h.name] = h.run(t, "journalctl --no-pager --all --output export")
	}
	for name, text := range logs {
		if !strings.Contains(text, "kubelet") {
			t.Errorf("%s does not tell of the deployment", name)
		}
		if strings.Contains(text, password) || strings.Contains(text, basicAuth()) {
			t.Errorf("the registry's password is in %s", name)
		}
	}
}

// assertRunning wants the release's packages, images and flags on the hosts.
func assertRunning(t *testing.T, r release) {
	t.Helper()
	for _, name := range []string{"caas-kubernetes", "caas-hyperkube", "caas-pause"} {
		want := run(t, "rpm", "--query", "--package", r.rpms(t, name+"-[0-9]*")[0])
		for _, h := range allHosts {
			if got := h.run(t, "rpm --query "+name); got != want {
				t.Errorf("%s has %q, want %q", h.name, got, want)
			}
		}
	}
	for _, h := range allHosts {
		assertImage(t, r, h, "kube-proxy", "hyperkube")
	}
	for _, h := range masters {
		assertImage(t, r, h, "etcd", "etcd")
		for _, container := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
			assertImage(t, r, h, container, "hyperkube")
		}
		command := h.run(t, "pgrep --list-full --full '^/kube-apiserver '")
		for _, want := range []string{r.flag, "--etcd-servers=" + r.etcdURL(h)} {
			if !strings.Contains(command, " "+want) {
				t.Errorf("the API server of %s lacks %s: %s", h.name, want, command)
			}
		}
		processes := h.run(t, "ps -e -ww -o args")
		if strings.Contains(processes, "etcd grpc-proxy") != (r.etcdMode == "proxy") {
			t.Errorf("in %s mode, %s runs:\n%s", r.etcdMode, h.name, processes)
		}
	}
}

// etcdURL is where a master's API server looks for etcd first.
func (r release) etcdURL(h host) string {
	switch {
	case r.etcdMode == "server":
		return "https://" + h.address + etcdPort
	case r.earlierRoles:
		return "http://" + h.address + proxyPort
	}
	return "https://" + h.address + proxyPort
}

// assertProxyClosed wants each proxy of etcd to serve only a client with a certificate.
func assertProxyClosed(t *testing.T) {
	t.Helper()
	certificate := masters[0].certificate("/etc/etcd/ssl/etcd")
	for _, h := range masters {
		ask := func(scheme string, flags ...string) error {
			_, err := try("etcdctl", append(flags, "--endpoints", scheme+h.address+proxyPort, "get", "/registry/namespaces/default")...)
			return err
		}
		authority := "--cacert=" + at("pki/ca/etcd-ca.pem")
		must(t, ask("https://", authority, "--cert", certificate+".pem", "--key", certificate+"-key.pem"))
		if ask("https://", authority, "--command-timeout=500ms") == nil || ask("http://", "--command-timeout=500ms") == nil {
			t.Errorf("the proxy on %s serves a client with no certificate", h.name)
		}
	}
}

// assertListsDoNotWait wants no list to have waited in vain for etcd's notice of progress.
func assertListsDoNotWait(t *testing.T) {
	t.Helper()
	kubectl(t, "get", "pods", "--all-namespaces")
	for _, h := range masters {
		if logs := h.run(t, "cat /var/log/pods/*etcd-proxy*/*/*.log"); strings.Contains(logs, "not supported request type") {
			t.Errorf("the proxy on %s has dropped requests:\n%s", h.name, tail(logs, 3))
		}
	}
}

// assertVoters wants etcd's members to be these masters, each with a vote.
func assertVoters(t *testing.T, want ...host) {
	t.Helper()
	members := etcdctl(t, want[0], "member", "list")
	for _, h := range want {
		if !regexp.MustCompile(`(?m), started, `+h.name+`, .*, false$`).MatchString(members) || strings.Count(members, "\n") != len(want) {
			t.Fatalf("etcd's members are:\n%s", members)
		}
	}
}

// assertImage wants a static pod to run with the digest that the release's role names.
func assertImage(t *testing.T, r release, h host, pod, role string) {
	t.Helper()
	defaults := read(t, filepath.Join(r.root(), "etc/ansible/roles", role, "defaults/main.yaml"))
	digest := regexp.MustCompile(`@sha256:\w+`).FindString(defaults)
	if digest == "" {
		t.Fatalf("the role %s names no digest", role)
	}
	must(t, poll(2*time.Minute, func() error {
		state, err := tryKubectl("get", "pod", "--namespace", "kube-system", pod+"-"+h.name,
			"--output", "jsonpath={.spec.containers[0].image} {.status.containerStatuses[0].imageID} {.status.containerStatuses[0].ready}")
		if err != nil {
			return err
		}
		// Of two versions with the same content, the runtime may name either as the one that runs.
		fields := strings.Fields(state)
		if len(fields) != 3 || !strings.HasSuffix(fields[0], digest) || fields[2] != "true" || configDigest(t, fields[0]) != configDigest(t, fields[1]) {
			return fmt.Errorf("%s on %s has the image, image ID and readiness %q, want %s", pod, h.name, state, digest)
		}
		return nil
	}))
}

// assertKubeletStartedLast wants no manifest to have changed since the kubelet's restart,
// because a kubelet that has just started can stall on such a change.
func assertKubeletStartedLast(t *testing.T, h host) {
	t.Helper()
	changed := h.run(t, `started=$(systemctl show --value --property ExecMainStartTimestamp --timestamp us+utc kubelet)
find /etc/kubernetes/manifests -type f -newermt "$started"`)
	if changed != "" {
		t.Errorf("on %s, these changed after the kubelet's restart:\n%s", h.name, changed)
	}
}

func snapshots(t *testing.T) []string {
	t.Helper()
	files, err := filepath.Glob(host{name: "*"}.file("/var/lib/caas/snapshots/*"))
	must(t, err)
	return files
}

func assertNewSnapshot(t *testing.T, earlier []string) {
	t.Helper()
	added := slices.DeleteFunc(snapshots(t), func(file string) bool { return slices.Contains(earlier, file) })
	if len(added) == 0 {
		t.Error("the run took no etcd snapshot")
	}
	for _, file := range added {
		var status struct{ Revision, TotalKey int }
		must(t, json.Unmarshal([]byte(run(t, "etcdctl", "snapshot", "status", "--write-out", "json", file)), &status))
		if status.Revision == 0 || status.TotalKey < 100 {
			t.Errorf("%s holds no cluster: %+v", file, status)
		}
	}
}

// assertPresents wants the server at address to show the certificate in file.
func assertPresents(t *testing.T, address string, config *tls.Config, file string) {
	t.Helper()
	conn, err := tls.DialWithDialer(&net.Dialer{Timeout: 10 * time.Second}, "tcp", address, config)
	must(t, err)
	defer func() { _ = conn.Close() }()
	want, _ := pem.Decode([]byte(read(t, file)))
	if !bytes.Equal(conn.ConnectionState().PeerCertificates[0].Raw, want.Bytes) {
		t.Errorf("%s does not present %s", address, file)
	}
}
