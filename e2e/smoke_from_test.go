//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// onPreviousMinor sets a stock workspace to Kubernetes 1.33.4, with a mirror of its real programs.
func onPreviousMinor(w *workspace) {
	t := w.t
	t.Helper()
	programs, err := filepath.Glob(filepath.Join(os.Getenv("CAASREL_TOOLS"), "../previous/bin/kube*"))
	must(t, err)
	if len(programs) == 0 {
		missing(t, "Kubernetes 1.33.4")
	}
	contains(t, succeed(t, exec.Command(filepath.Join(filepath.Dir(programs[0]), "kube-apiserver"), "--version")), "v1.33.4")
	dir := inShared("mirror/dl.k8s.io/v1.33.4/bin/linux/" + runtime.GOARCH)
	must(t, os.MkdirAll(dir, 0o755))
	for _, program := range programs {
		if err := os.Symlink(program, filepath.Join(dir, filepath.Base(program))); !os.IsExist(err) {
			must(t, err)
		}
	}
	w.ok("bump", "kubernetes", "--upstream", "1.33.4", "--force")
}

func TestSmokeUpgradesAMinorVersionAndEntersProxyMode(t *testing.T) {
	registry, _ := startRegistry(t)
	old := stock(t)
	onPreviousMinor(old)
	old.pushTo(registry + "/caas")
	old.ok("build", "--name", "2027.1")

	w := stock(t)
	contains(t, w.ok("show", "kubernetes"), "1.34.3")
	out := w.ok("smoke", "--json", "--set", "etcd.mode=proxy", "--from", "oci://"+registry+"/caas:2027.1", "--key", inShared("keys/cosign.pub"))
	var names []string
	for _, step := range decode[struct{ Steps []struct{ Name string } }](t, out).Steps {
		names = append(names, step.Name)
	}
	contains(t, strings.Join(names, "; "), "schedule a pod in the earlier release; write data; upgrade master-1; upgrade master-2; "+
		"upgrade master-10; read the data back; apply the manifests; schedule a Deployment's pod")
}

func TestSmokeUpgradesTheReleasedVersionsRoles(t *testing.T) {
	w := stock(t)
	// The programs are too large to store, so the roles that 841032d wrote are packed with those at hand.
	old := unpackStored(t, "841032d").workspace("stock")
	useSourcesOf(w, old)
	old.ok("build", "--set", "etcd.mode=proxy", "--key", inShared("keys/cosign.key"))
	smoke := []string{"smoke", "--from", old.path("dist/release.json"), "--key", inShared("keys/cosign.pub")}

	t.Log("from a plain proxy to one that asks for a certificate")
	contains(t, w.ok(append(smoke, "--set", "etcd.mode=proxy")...), "keeps the cluster's data")

	t.Log("a release that another key signed is not run")
	refusal := w.fails("smoke", "--from", old.path("dist/release.json"), "--key", inShared("other-keys/cosign.pub"))
	contains(t, refusal, "sign")
	equal(t, "whether it was unpacked", strings.Contains(refusal, "unpack"), false)

	t.Log("an API server that cannot start")
	w.edit(masterDefaults, "[NodeRestriction]", "[PodSecurityPolicy]")
	contains(t, w.fails(smoke...), "cannot upgrade master-1: kube-apiserver on master-1 ended", "PodSecurityPolicy")

	t.Log("out of proxy mode, to an API server that starts, but looks elsewhere for the data")
	w.edit(masterDefaults, "[PodSecurityPolicy]", "[NodeRestriction]")
	w.edit(masterDefaults, "--allow-privileged=true", "--etcd-prefix=/elsewhere")
	contains(t, w.fails(smoke...), "the upgrade loses data: ConfigMap caasrel-smoke-earlier")
}

func TestSmokeCatchesASchedulerThatCannotStart(t *testing.T) {
	failure := stock(t).fails("smoke", "-e", "{scheduler_feature_gates: {NoSuchGate: true}}")
	contains(t, failure, "kube-scheduler on master-1 ended", "NoSuchGate")
}
