//go:build hosts

package hosts

import (
	"fmt"
	"regexp"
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
	releaseA.publish(t)
	provideBase(t)

	for _, scenario := range []struct {
		name string
		test func(*testing.T)
	}{
		{"deploy", deploy},
		{"repeat", repeatDeploy},
		{"upgrade", func(t *testing.T) { roll(t, releaseB) }},
		{"server-mode", func(t *testing.T) { roll(t, releaseC) }},
		{"rollback", func(t *testing.T) { roll(t, releaseB) }},
		{"broken", stopAtFirstMaster},
		{"rejoin", rejoinAndRenew},
	} {
		if !t.Run(scenario.name, scenario.test) {
			return
		}
	}
}

func deploy(t *testing.T) {
	_, err := releaseA.play(t)
	must(t, err)
	assertNodesReady(t)
	assertMastersMarked(t)
	assertRunning(t, releaseA)
	write(t, at("pods.yaml"), fill(t, "pods.yaml", map[string]string{"image": testImage}))
	// A pod is refused until the controller manager has made its service account.
	must(t, poll(time.Minute, func() error {
		_, err := tryKubectl("apply", "--filename", at("pods.yaml"))
		return err
	}))
	assertServiceReached(t)
	assertOperatorSettingKept(t)
	assertPasswordUnlogged(t)
}

func repeatDeploy(t *testing.T) {
	output, err := releaseA.play(t)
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
func roll(t *testing.T, r release) {
	r.publish(t)
	earlier := snapshots(t)
	var err error
	seen := observe(t, func() { _, err = r.play(t) })
	must(t, err)
	seen.assertOneOutAtATime(t)
	for _, h := range masters {
		if seen.seenOut[h.name] == "" {
			t.Errorf("%s was never seen out", h.name)
		}
	}
	seen.assertNothingLost(t)
	assertNewSnapshot(t, earlier)
	assertRunning(t, r)
	assertNodesReady(t)
	assertServiceReached(t)
}

func stopAtFirstMaster(t *testing.T) {
	// What a host runs, and since when.
	const fingerprint = `sha256sum /etc/kubernetes/manifests/*; rpm --query caas-kubernetes
ps -ww -o pid,args -C kubelet,etcd,kube-apiserver`
	releaseD.publish(t)
	before := map[host]string{}
	for _, h := range allHosts[1:] {
		before[h] = h.run(t, fingerprint)
	}
	var output string
	var err error
	seen := observe(t, func() { output, err = releaseD.play(t, "-e", "caas_wait_seconds=40") })
	if err == nil {
		t.Fatal("the playbook passed with an API server that cannot start")
	}
	first := masters[0]
	if recap(t, output, first, "failed") == "0" {
		t.Errorf("the playbook did not fail on %s", first.name)
	}
	if !strings.Contains(first.run(t, "cat /var/log/pods/*kube-apiserver*/*/*.log"), "missing.csv: no such file") {
		t.Errorf("the API server of %s did not exit at the missing file", first.name)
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
	seen.assertNothingLost(t)
}

// rejoinAndRenew empties the master that the broken release left out, so that the other two keep the quorum.
func rejoinAndRenew(t *testing.T) {
	releaseB.publish(t)
	emptied := masters[0]
	const marker = "before-the-loss"
	must(t, createConfigMap(newClient(adminTLS(t)), marker))
	emptied.run(t, `member=$(pgrep --full '^/usr/local/bin/etcd .*--data-dir')
kill -STOP $member; find /var/lib/etcd -mindepth 1 -delete; kill -KILL $member`)
	renewCertificates(t)

	var err error
	seen := observe(t, func() { _, err = releaseB.play(t) })
	must(t, err)
	seen.assertOneOutAtATime(t)

	members := etcdctl(t, emptied, "member", "list")
	voters := regexp.MustCompile(`(?m), started, .*, false$`).FindAllString(members, -1)
	if len(voters) != len(masters) || strings.Count(members, "\n") != len(masters) {
		t.Errorf("etcd's members are:\n%s", members)
	}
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
	assertRunning(t, releaseB)
	assertNodesReady(t)
	assertServiceReached(t)
	assertPasswordUnlogged(t)
}

// renewCertificates has all but the authorities issued again.
func renewCertificates(t *testing.T) {
	file := masters[0].issued("/etc/kubernetes/ssl/kubelet.pem")
	old := read(t, file)
	run(t, "find", at("pki"), "-type", "f", "!", "-path", at("pki/ca/*"), "-delete")
	makePKI(t)
	if read(t, file) == old {
		t.Fatal("`caasrel pki` did not renew", file)
	}
}
