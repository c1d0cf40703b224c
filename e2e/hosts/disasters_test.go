//go:build hosts

package hosts

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// These scenarios start from the release inServerMode.

// destroyEtcd empties the member's disk. The kubelet then starts the member again.
func (h host) destroyEtcd(t *testing.T) {
	h.run(t, `member=$(pgrep --full '^/usr/local/bin/etcd .*--data-dir')
kill -STOP $member; find /var/lib/etcd -mindepth 1 -delete; kill -KILL $member`)
}

// assertRefused wants a playbook to have failed with a message.
func assertRefused(t *testing.T, message, output string, err error) {
	t.Helper()
	if err == nil || !strings.Contains(output, message) {
		t.Fatalf("want a failure with %q, got %v:\n%s", message, err, tail(output, 15))
	}
}

// refuseNewPKI deploys as a colleague does who has made new authorities.
func refuseNewPKI(t *testing.T) {
	const fingerprint = "find /etc/kubernetes /etc/etcd -type f 2>/dev/null | sort | xargs sha256sum"
	before := map[host]string{}
	for _, h := range allHosts {
		before[h] = h.run(t, fingerprint)
	}
	run(t, at("caasrel"), "init", at("clone"))
	run(t, at("caasrel"), "-C", at("clone"), "pki", "-i", at("hosts.yaml"))
	output, err := inServerMode.play(t, "-e", "caas_pki_dir="+at("clone/pki"))
	assertRefused(t, "the pki folder is not this cluster's", output, err)
	for _, h := range allHosts {
		if h.run(t, fingerprint) != before[h] || recap(t, output, h, "changed") != "0" {
			t.Errorf("%s has changed", h.name)
		}
	}
}

// takeSnapshot writes one ConfigMap before a snapshot and one after it, and returns the option that names the snapshot.
func takeSnapshot(t *testing.T, name string) string {
	kubectl(t, "create", "configmap", name+"-before")
	output, err := inServerMode.playbook(t, "snapshot.yaml")
	must(t, err)
	path := regexp.MustCompile(`m1:(/\S+\.db)`).FindStringSubmatch(output)
	if path == nil {
		t.Fatal("the playbook does not say where the snapshot is")
	}
	run(t, "cp", masters[0].file(path[1]), at("etcd.db"))
	kubectl(t, "create", "configmap", name+"-after")
	return "--extra-vars=caas_snapshot=" + at("etcd.db")
}

func assertRestored(t *testing.T, name string) {
	t.Helper()
	var stored string
	must(t, poll(time.Minute, func() (err error) {
		stored, err = tryKubectl("get", "configmaps", "--output", "name")
		return err
	}))
	assertStored(t, []string{name + "-before"}, stored)
	if strings.Contains(stored, name+"-after") {
		t.Error("a write from after the snapshot is still there")
	}
}

func revision(t *testing.T) int {
	number, err := strconv.Atoi(regexp.MustCompile(`"revision":(\d+)`).FindStringSubmatch(etcdctl(t, masters[0], "get", "none", "-w", "json"))[1])
	must(t, err)
	return number
}

func restoreOnAllMasters(t *testing.T) {
	snapshot := takeSnapshot(t, "all")
	output, err := inServerMode.playbook(t, "restore.yaml", snapshot)
	assertRefused(t, "etcd has a quorum", output, err)
	write(t, at("damaged.db"), strings.Replace(read(t, at("etcd.db")), "all-before", "all-BEFORE", 1))
	output, err = inServerMode.playbook(t, "restore.yaml", "-e", "caas_restore_over_quorum=true", "-e", "caas_snapshot="+at("damaged.db"))
	assertRefused(t, "the snapshot cannot be restored", output, err)
	kubectl(t, "get", "configmap", "all-after")
	lastRevision := revision(t)

	for _, h := range masters {
		h.destroyEtcd(t)
	}
	// An empty cluster would have the kubelets end every pod.
	for _, h := range masters {
		must(t, poll(time.Minute, func() error {
			_, err := h.try("grep -q 'cannot fetch cluster info' /var/log/pods/kube-system_etcd-*/etcd/*.log")
			return err
		}))
	}
	_, err = inServerMode.playbook(t, "restore.yaml", snapshot)
	must(t, err)

	assertRestored(t, "all")
	assertVoters(t, masters...)
	if now := revision(t); now < lastRevision+1e6 {
		t.Errorf("the revision has gone from %d to %d, so watches are not told to start again", lastRevision, now)
	}
	startPod(t, "after-the-restore", worker)
	assertReached(t, "after-the-restore")
}

// restoreOnOneMaster loses two masters. One comes back empty, and one with the data that it had.
func restoreOnOneMaster(t *testing.T) {
	snapshot := takeSnapshot(t, "one")
	survivor := masters[1]
	for _, h := range []host{masters[0], masters[2]} {
		h.run(t, "systemctl stop kubelet; pkill -KILL --full '^/kube-|^/usr/local/bin/etcd'")
	}
	masters[0].run(t, "find /var/lib/etcd -mindepth 1 -delete")
	_, err := inServerMode.playbook(t, "restore.yaml", snapshot, "--limit", survivor.name)
	must(t, err)
	assertRestored(t, "one")
	assertVoters(t, survivor)

	_, err = inServerMode.play(t)
	must(t, err)
	assertVoters(t, masters...)
	assertRestored(t, "one")
	assertRunning(t, inServerMode)
	assertNodesReady(t)
}

// loseFirstMaster cuts its cable, so that no connection to it is ever closed.
func loseFirstMaster(t *testing.T) {
	kubeContext = masters[1].name
	seen := observe(t, worker.client(t), func() {
		time.Sleep(2 * time.Second)
		ip(t, "link set %s down", masters[0].name)
		// This needs the controller manager, the scheduler, the kubelet, kube-proxy and DNS.
		startPod(t, "after-the-loss", worker)
		assertReached(t, "after-the-loss")
		// Pods reach the API through its Service, which must come to lead only to the other masters.
		must(t, poll(time.Minute, func() error {
			_, err := tryKubectl("exec", "deployment/client", "--", "/bin/busybox", "sh", "-ec",
				"for try in 1 2 3 4 5 6 7 8 9 10 11 12; do /bin/busybox nc -w 2 $KUBERNETES_SERVICE_HOST 443 </dev/null; done")
			return err
		}))
	})
	seen.assertServed(t)
}

// removeHosts removes the lost master, and then the worker, which still runs.
func removeHosts(t *testing.T) {
	remove := func(h host) (string, error) {
		return inServerMode.playbook(t, "remove.yaml", "-e", "caas_remove="+h.name)
	}
	leaveInventory := func(h host) {
		lines := slices.Collect(strings.Lines(read(t, at("hosts.yaml"))))
		write(t, at("hosts.yaml"), strings.Join(slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, h.name+":") }), ""))
		makePKI(t)
	}
	// As the manual advises, the masters keep their numbers.
	write(t, at("hosts.yaml"), regexp.MustCompile(`m(\d): \{`).ReplaceAllString(read(t, at("hosts.yaml")), "${0}nodeindex: $1, "))
	leaveInventory(masters[0])
	_, err := remove(masters[0])
	must(t, err)
	assertVoters(t, masters[1:]...)
	seen := observe(t, worker.client(t), func() { _, err = inServerMode.play(t) })
	must(t, err)
	seen.assertServed(t)

	output, err := remove(worker)
	assertRefused(t, "out of the inventory first", output, err)
	leaveInventory(worker)
	_, err = remove(worker)
	must(t, err)
	must(t, poll(time.Minute, func() error {
		if nodes := kubectl(t, "get", "nodes", "--output", "name"); nodes != "node/m2\nnode/m3\n" {
			return errors.New("the nodes are:\n" + nodes)
		}
		return nil
	}))
}
