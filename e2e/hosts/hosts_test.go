//go:build hosts

package hosts

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// TestHosts takes one cluster through its life. Each scenario starts from what
// the one before left, and -run 'Hosts/(deploy|broken)' leaves some out.
func TestHosts(t *testing.T) {
	fmt.Println("Ansible's output goes to", at("ansible.log"))
	// A checkout during the run must not take its files or its working directory away.
	run(t, "cp", "-R", "testdata", workDir)
	run(t, "cp", "../testdata/released/716c138.tar.xz", workDir)
	run(t, "cp", *caasrelFlag, at("caasrel"))
	t.Chdir(workDir)
	defer func() {
		if t.Failed() {
			explain()
		}
		if *keep {
			hold(t)
		}
	}()
	startHosts(t)
	startRegistry(t)
	serveRepository(t)
	pushTestImage(t)
	configureAnsible(t)
	makeWorkspace(t)
	makePKI(t)
	releases()[0].publish(t)
	provideBase(t)

	for _, s := range scenarios() {
		ansible = s.ansible
		if !t.Run(s.name, s.test) {
			return
		}
	}
}

type scenario struct {
	name, ansible string
	test          func(*testing.T)
}

func scenarios() []scenario {
	rollTo := func(r release) func(*testing.T) {
		return func(t *testing.T) { roll(t, r, newClient(adminTLS(t))) }
	}
	if !*years {
		return []scenario{
			{"deploy", newestAnsible, deploy},
			// Nothing may change, so both ends of Ansible write the same files.
			{"repeat", oldestAnsible, repeatDeploy},
			{"upgrade", oldestAnsible, rollTo(second)},
		}
	}
	return []scenario{
		{"deploy", oldestAnsible, deploy},
		{"new-roles", newestAnsible, rollTo(withEarlierPrograms)},
		{"new-programs", newestAnsible, rollToNewPrograms},
		{"server-mode", newestAnsible, rollTo(inServerMode)},
		{"rollback", newestAnsible, rollTo(second)},
		{"broken", newestAnsible, stopAtFirstMaster},
		{"rejoin", newestAnsible, rejoinAndRenew},
		{"new-pki", newestAnsible, refuseNewPKI},
		{"restore", newestAnsible, restoreOnAllMasters},
		{"restore-one", oldestAnsible, restoreOnOneMaster},
		{"lost-master", newestAnsible, loseFirstMaster},
		{"remove", newestAnsible, removeHosts},
	}
}

func deploy(t *testing.T) {
	r := releases()[0]
	_, err := r.play(t)
	must(t, err)
	assertNodesReady(t)
	assertMastersMarked(t)
	assertRunning(t, r)
	startPod(t, "web", masters[1])
	startPod(t, "client", worker)
	assertServiceReached(t)
	assertOperatorSettingKept(t)
	assertPasswordUnlogged(t)
}

// startPod runs a web server on a host, as a Deployment with a Service.
func startPod(t *testing.T, name string, h host) {
	write(t, at("pod.yaml"), fill(t, "pod.yaml", map[string]string{"image": testImage, "name": name, "host": h.name}))
	must(t, poll(time.Minute, func() error {
		_, err := tryKubectl("apply", "--filename", at("pod.yaml"))
		return err
	}))
}

func repeatDeploy(t *testing.T) {
	output, err := first.play(t)
	must(t, err)
	for _, h := range allHosts {
		if changed := recap(t, output, h, "changed"); changed != "0" {
			t.Errorf("a second run changed %s things on %s", changed, h.name)
		}
	}
	assertOperatorSettingKept(t)
	assertPasswordUnlogged(t)
}

// roll changes the running cluster to a release.
func roll(t *testing.T, r release, writer *http.Client) {
	r.publish(t)
	earlier := snapshots(t)
	var err error
	seen := observe(t, writer, func() { _, err = r.play(t) })
	must(t, err)
	seen.assertOneOutAtATime(t)
	for _, h := range masters {
		if seen.seenOut[h.name] == "" {
			t.Errorf("%s was never seen out", h.name)
		}
	}
	seen.assertServed(t)
	assertNewSnapshot(t, earlier)
	assertRunning(t, r)
	assertNodesReady(t)
	assertServiceReached(t)
	if r.etcdMode == "proxy" {
		assertProxyClosed(t)
		assertListsDoNotWait(t)
	}
}

// rollToNewPrograms goes from Kubernetes 1.33 to 1.34, and from etcd 3.4 to 3.5.
func rollToNewPrograms(t *testing.T) {
	assertVersions := func(kubernetes, etcd string) {
		for line := range strings.Lines(kubectl(t, "get", "nodes", "--no-headers")) {
			if !strings.Contains(line, " v"+kubernetes+".") || strings.Contains(line, "SchedulingDisabled") {
				t.Errorf("want a schedulable node of %s, got %s", kubernetes, line)
			}
		}
		for _, h := range masters {
			if status := etcdctl(t, h, "endpoint", "status"); !strings.Contains(status, ", "+etcd+".") {
				t.Errorf("want etcd %s, got %s", etcd, status)
			}
		}
	}
	assertVersions("1.33", "3.4")
	before := strings.Fields(kubectl(t, "get", "pods", "--output", "name"))
	roll(t, second, worker.client(t))
	assertVersions("1.34", "3.5")
	after := strings.Fields(kubectl(t, "get", "pods", "--output", "name"))
	if len(before) == 0 || slices.ContainsFunc(before, func(pod string) bool { return slices.Contains(after, pod) }) {
		t.Errorf("the nodes were not drained: the pods were %s, and are %s", before, after)
	}
}

func stopAtFirstMaster(t *testing.T) {
	// What a host runs, and since when.
	const fingerprint = `sha256sum /etc/kubernetes/manifests/*; rpm --query caas-kubernetes
ps -ww -o pid,args -C kubelet,etcd,kube-apiserver`
	broken.publish(t)
	before := map[host]string{}
	for _, h := range allHosts[1:] {
		before[h] = h.run(t, fingerprint)
	}
	var output string
	var err error
	seen := observe(t, newClient(adminTLS(t)), func() { output, err = broken.play(t, "-e", "caas_wait_seconds=40") })
	if err == nil {
		t.Fatal("the playbook passed with an API server that cannot start")
	}
	failed := masters[0]
	if recap(t, output, failed, "failed") == "0" {
		t.Errorf("the playbook did not fail on %s", failed.name)
	}
	if !strings.Contains(failed.run(t, "cat /var/log/pods/*kube-apiserver*/*/*.log"), "missing.csv: no such file") {
		t.Errorf("the API server of %s did not exit at the missing file", failed.name)
	}
	for _, h := range allHosts[1:] {
		if after := h.run(t, fingerprint); after != before[h] {
			t.Errorf("%s changed from\n%sto\n%s", h.name, before[h], after)
		}
		if cause := seen.seenOut[h.name]; cause != "" {
			t.Errorf("%s was out: %s", h.name, cause)
		}
	}
	must(t, createConfigMap(newClient(adminTLS(t)), "after-the-failure"))
	seen.assertServed(t)
}

// rejoinAndRenew empties the master that the broken release left out, so that the other two keep the quorum.
func rejoinAndRenew(t *testing.T) {
	inServerMode.publish(t)
	emptied := masters[0]
	const marker = "before-the-loss"
	must(t, createConfigMap(newClient(adminTLS(t)), marker))
	emptied.destroyEtcd(t)
	renewCertificates(t)

	var err error
	seen := observe(t, newClient(adminTLS(t)), func() { _, err = inServerMode.play(t) })
	must(t, err)
	seen.assertOneOutAtATime(t)

	assertVoters(t, masters...)
	// A serializable read is answered from the member's own data.
	must(t, createConfigMap(newClient(adminTLS(t)), "after-the-rejoin"))
	etcdctl(t, emptied, "get", "wait-until-it-has-caught-up")
	keys := etcdctl(t, emptied, "get", "--consistency", "s", "--keys-only", "--prefix", "/registry/configmaps/default/")
	assertStored(t, append(seen.acknowledged, marker, "after-the-rejoin"), keys)

	for _, h := range masters {
		assertPresents(t, h.address+apiPort, adminTLS(t), h.certificate("/etc/kubernetes/ssl/apiserver")+".pem")
		assertPresents(t, h.address+etcdPort, etcdTLS(t), h.certificate("/etc/etcd/ssl/etcd")+".pem")
	}
	for _, h := range allHosts {
		assertPresents(t, h.address+kubeletPort, adminTLS(t), h.issued("/etc/kubernetes/ssl/kubelet.pem"))
		assertKubeletStartedLast(t, h)
	}
	assertRunning(t, inServerMode)
	assertNodesReady(t)
	assertServiceReached(t)
	assertPasswordUnlogged(t)
}

// renewCertificates loses the pki folder, and recovers it from a master, so all but the authorities is issued again.
func renewCertificates(t *testing.T) {
	file := masters[0].issued("/etc/kubernetes/ssl/kubelet.pem")
	old := read(t, file)
	must(t, os.RemoveAll(at("pki")))
	must(t, os.Mkdir(at("pki"), 0o700))
	run(t, "cp", "-a", masters[1].file("/etc/kubernetes/ca"), at("pki"))
	makePKI(t)
	if read(t, file) == old {
		t.Fatal("`caasrel pki` did not renew", file)
	}
}
