//go:build e2e

package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	spdxjson "github.com/spdx/tools-golang/json"
	"github.com/spdx/tools-golang/spdxlib"
)

// sbomNames validates a document, and lists its packages and files.
func sbomNames(t *testing.T, text string) string {
	t.Helper()
	document, err := spdxjson.Read(strings.NewReader(text))
	must(t, err)
	must(t, spdxlib.ValidateDocument(document))
	var names []string
	for _, p := range document.Packages {
		names = append(names, p.PackageName)
	}
	for _, f := range document.Files {
		names = append(names, f.FileName)
	}
	return strings.Join(names, " ")
}

func attestation(t *testing.T, w *workspace, kind, reference string) string {
	t.Helper()
	envelope := decode[struct{ Payload []byte }](t, run(t, "cosign", "verify-attestation", "--insecure-ignore-tlog", "--key", w.path("dist/cosign.pub"), "--type", kind, reference))
	return string(decode[struct{ Predicate json.RawMessage }](t, string(envelope.Payload)).Predicate)
}

func TestAttestationsAndReleaseNotes(t *testing.T) {
	t.Parallel()
	w := stock(t)
	registry, _ := startRegistry(t)
	w.pushTo(registry)
	first := w.build("--name", "2027.1", "--set", "etcd.mode=proxy")
	equal(t, "the kept record", read(t, w.path("releases/2027.1.json")), read(t, w.path("dist/release.json")))
	contains(t, sbomNames(t, attestation(t, w, "spdxjson", registry+"/hyperkube:1.34.3-1")), "./kube-apiserver", "./STAND-IN", "go.etcd.io/etcd/client/v3")
	contains(t, sbomNames(t, attestation(t, w, "spdxjson", registry+"/coredns:1.8.4-1")), "./coredns", "github.com/miekg/dns")
	contains(t, attestation(t, w, "slsaprovenance1", registry+"/hyperkube:1.34.3-1"), "https://dl.k8s.io/v1.34.3/", "distroless-iptables")
	contains(t, sbomNames(t, read(t, kubernetesRPM(t, w, "1")+".spdx.json")), "./usr/bin/kubelet", "github.com/spf13/cobra")
	equal(t, "RPMs", len(first.RPMs()), 6)

	w.ok("bump", "kubernetes", "etcd", "-m", "Drop the <proxy>, 100%")
	contains(t, w.fails("build", "--name", "2027.1"), "recorded already")
	w.build("--name", "2027.2")
	contains(t, w.ok("diff", "releases/2027.1.json", "releases/2027.2.json"),
		"# Changes from 2027.1 to 2027.2", "| kubernetes | `1.34.3-1` → `1.34.3-2` |", "Unchanged: calico, coredns, pause.",
		`  - Drop the \<proxy\>, 100%`, "- `hyperkube`: `1.34.3-1@sha256:", "- `apiserver_params --watch-cache`: removed",
		"- `etcd_mode`: `proxy` → `server`")
}
