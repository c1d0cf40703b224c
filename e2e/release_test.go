//go:build e2e

package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/releases"
)

const masterDefaults = "components/kubernetes/ansible/roles/kube_master/defaults/main.yaml.in"

func installRPMs(t *testing.T, root, mode string, files ...string) {
	t.Helper()
	succeed(t, asRoot(t, "rpm", append([]string{mode, "--root", root, "--dbpath", "/db", "--nodeps", "--noscripts"}, files...)...))
}

func kubernetesRPM(t *testing.T, w *workspace, release string) string {
	t.Helper()
	found, _ := filepath.Glob(w.path("dist/rpms/caas-kubernetes-1.34.3-" + release + ".*.rpm"))
	if len(found) != 1 {
		t.Fatalf("release %s has the RPMs %v", release, found)
	}
	return found[0]
}

func TestStockRelease(t *testing.T) {
	t.Parallel()
	w := stock(t)
	registry, meter := meteredRegistry(t)
	w.pushTo(registry + "/caas")
	contains(t, w.ok("bump", "kubernetes"), "1.34.3-1 -> 1.34.3-2", "hyperkube")
	first := w.build("--rpm", "--image")
	equal(t, "components", len(first.Components), 6)
	equal(t, "RPMs", len(first.RPMs()), 6)
	equal(t, "images", len(first.Images()), 7)

	for _, rpm := range first.RPMs() {
		contains(t, run(t, "rpm", "-K", w.path("dist/"+rpm.File)), "digests OK")
	}
	root := t.TempDir()
	installRPMs(t, root, "-i", kubernetesRPM(t, w, "2"))
	equal(t, "rpm -V", succeed(t, asRoot(t, "rpm", "-V", "--root", root, "--dbpath", "/db", "--nodeps", "caas-kubernetes")), "")
	contains(t, succeed(t, exec.Command(root+"/usr/bin/kubectl", "version", "--client")), "v1.34.3")

	for _, image := range first.Images() {
		reference := registry + "/caas/" + image.Name + ":" + image.Tag
		contains(t, succeed(t, cosignVerify(t, w.path("dist/cosign.pub"), reference)), image.Digest)
		if execute(t, cosignVerify(t, inShared("other-keys/cosign.pub"), reference)).code == 0 {
			t.Errorf("another key verifies %s", reference)
		}
	}
	pulled := t.TempDir()
	run(t, "skopeo", "--insecure-policy", "copy", "--src-tls-verify=false", "docker://"+registry+"/caas/hyperkube:1.34.3-2", "oci:"+pulled+"/oci:x")
	run(t, "umoci", "raw", "unpack", "--rootless", "--image", pulled+"/oci:x", pulled+"/root")
	contains(t, succeed(t, asRoot(t, "chroot", pulled+"/root", "/kube-apiserver", "--version")), "v1.34.3")
	const defaults = "/etc/ansible/roles/kube_master/defaults/main.yaml"
	equal(t, "the image's defaults", read(t, pulled+"/root"+defaults), read(t, root+defaults))
	contains(t, w.ok("render", "kubernetes"), read(t, root+defaults))

	meter.Writes.Store(0)
	equal(t, "a second build", digests(w.build()), digests(first))
	equal(t, "its writes", meter.Writes.Load(), 0)

	for file, edit := range map[string][2]string{
		masterDefaults: {"--profiling=false", "--profiling=true "},
		"components/kubernetes/ansible/roles/kube_master/tasks/stage.yaml": {"Run HAProxy", "Launch HAProxy"},
	} {
		w.edit(file, edit[0], edit[1])
		refusal := w.fails("build")
		contains(t, refusal, "caas-kubernetes.spec:4: kubernetes 1.34.3-2 is already published", "caasrel bump kubernetes")
		equal(t, "errors", strings.Count(refusal, "error:"), 1)
		equal(t, "writes of a refused build", meter.Writes.Load(), 0)
		w.edit(file, edit[1], edit[0])
	}

	w.edit(masterDefaults, "kube_uid: 144", "kube_uid: 145")
	w.ok("bump", "kubernetes")
	meter.Bytes.Store(0)
	w.build()
	if sent := meter.Bytes.Load(); sent == 0 || sent > 1e6 {
		t.Errorf("a role edit uploaded %d bytes", sent)
	}
	installRPMs(t, root, "-U", kubernetesRPM(t, w, "3"))
	contains(t, read(t, root+defaults), "kube_uid: 145")
	equal(t, "installed", succeed(t, asRoot(t, "rpm", "-qa", "--root", root, "--dbpath", "/db", "--qf", "%{NAME}-%{RELEASE} ")), "caas-kubernetes-3 ")
}

func TestSameInputsGiveSameBytes(t *testing.T) {
	t.Parallel()
	here, there := stock(t), stock(t)
	run(t, "chmod", "-R", "go-rwx", there.dir)
	there.env = append(there.env, "TZ=Asia/Tokyo", "GOMAXPROCS=5", "TMPDIR="+t.TempDir())
	cmd := there.command()
	cmd.Path, cmd.Args = "/bin/sh", []string{"sh", "-c", "umask 077; caasrel build --no-cache --dry-run --json"}
	equal(t, "digests", digests(decode[*releases.Record](t, succeed(t, cmd))), digests(here.build()))
	for _, image := range here.build().Images() {
		contains(t, run(t, "skopeo", "inspect", "oci:"+here.path("dist/oci")+":"+image.Name+":"+image.Tag), image.Digest)
	}
}

func TestPublishedDigestStandsUnderAnotherCompressor(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, testdata("small"))
	registry, meter := meteredRegistry(t)
	w.pushTo(registry)
	first := w.build()
	meter.Writes.Store(0)
	write(t, w.path("caasrel.yaml"), "compression: zstd\n")
	equal(t, "digests", digests(w.build()), digests(first))
	equal(t, "writes", meter.Writes.Load(), 0)
	if digests(w.build("--dry-run")) == digests(first) {
		t.Error("zstd gives gzip's digests, so this test shows nothing")
	}
}

func TestRehearsalAgainstALocalRegistry(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, testdata("small"))
	production, meter := meteredRegistry(t)
	local, _ := startRegistry(t)
	w.pushTo(production)
	w.build("--dry-run", "--registry", local)
	w.edit("components/app/settings.txt", "info", "debug")
	contains(t, w.fails("build", "--dry-run", "--registry", local), "caasrel bump app")
	record := w.build("--dry-run", "--registry", local, "--overwrite")
	contains(t, succeed(t, cosignVerify(t, w.path("dist/dry-run/cosign.pub"), local+"/app:1.0.0-1")), record.Images()[0].Digest)
	run(t, "cosign", "verify-blob", "--insecure-ignore-tlog", "--key", w.path("dist/dry-run/cosign.pub"),
		"--signature", w.path("dist/dry-run/release.json.sig"), w.path("dist/dry-run/release.json"))
	equal(t, "writes to the configured registry", meter.Writes.Load(), 0)
}

func TestCosignsOwnKeyFromTheEnvironment(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, testdata("small"))
	registry, _ := startRegistry(t)
	keys := t.TempDir()
	generate := judge(t, "cosign", "generate-key-pair")
	generate.Dir, generate.Env = keys, append(generate.Env, "COSIGN_PASSWORD="+password)
	succeed(t, generate)
	w.env = append(w.env, "SIGNER="+read(t, keys+"/cosign.key"))
	w.build("--registry", registry, "--key", "env://SIGNER")
	succeed(t, cosignVerify(t, keys+"/cosign.pub", registry+"/app:1.0.0-1"))
}
