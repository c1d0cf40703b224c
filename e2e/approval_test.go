//go:build e2e

package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/caasrel/caasrel/e2e/internal/rig"
	"github.com/caasrel/caasrel/releases"
)

func TestOnlyAnApprovedReleaseIsPromoted(t *testing.T) {
	t.Parallel()
	v := startVault(t)
	builder := v.key("builder", "ecdsa-p256")
	qa := v.key("qa", "ecdsa-p256")
	security := v.key("security", "ecdsa-p256")
	behind, _ := startRegistry(t)
	dev := serve(t, habitImmutable(rig.Forward(behind))) + "/dev"
	prod, meter := meteredRegistry(t)
	w := newWorkspace(t, testdata("small"))
	w.env = append(w.env, v.env()...)
	for _, name := range []string{"1", "2"} {
		w.build("--registry", dev, "--key", builder, "--name", name)
	}
	approval := func(record, key string) []string {
		return []string{"approve", record, "--key", builder, "--key", key, "--json"}
	}
	promotion := func(record string) []string {
		return []string{"promote", record, "--to", prod, "--key", builder, "--approved-by", qa, "-o", "prod/release.json"}
	}
	const refusal = "hashivault://qa has not approved this release"
	first := "oci://" + dev + ":1"
	second := "oci://" + dev + ":2"

	contains(t, w.fails(promotion(second)...), refusal)
	bySecurity := decode[releases.Approved](t, w.ok(approval("releases/2.json", security)...))
	contains(t, w.fails(promotion(second)...), refusal)

	// Two approvers sign the first release at once. It has the same artifacts as the second.
	var running []*exec.Cmd
	for _, key := range []string{qa, security} {
		cmd := w.command(approval(first, key)...)
		must(t, cmd.Start())
		running = append(running, cmd)
	}
	for _, cmd := range running {
		must(t, cmd.Wait())
	}
	w.ok("verify", first, "--key", builder, "--approved-by", qa, "--approved-by", security)

	// QA's approval of the first is copied to the second: as a tag, and as a file that names the second.
	byQA := decode[releases.Approved](t, w.ok(approval("releases/1.json", qa)...))
	retarget := strings.NewReplacer(strings.TrimPrefix(byQA.Record, "sha256:"), strings.TrimPrefix(bySecurity.Record, "sha256:")).Replace
	source := behind + "/dev/" + filepath.Base(byQA.Reference)
	run(t, "skopeo", "copy", "--insecure-policy", "--preserve-digests", "--src-tls-verify=false", "--dest-tls-verify=false",
		"docker://"+source, "docker://"+retarget(source))
	contains(t, w.fails(promotion(second)...), refusal, "it approves another release")
	write(t, w.path(retarget(byQA.Path)), retarget(read(t, w.path(byQA.Path))))
	contains(t, w.fails(promotion("releases/2.json")...), refusal, "its signature does not hold for this release")

	equal(t, "writes by refused promotions", meter.Writes.Load(), 0)
	if _, err := os.Stat(w.path("prod")); err == nil {
		t.Error("a refused promotion wrote a record")
	}
	w.ok(promotion(first)...)
	w.ok("verify", "oci://"+prod+":1", "--key", builder, "--approved-by", qa, "--approved-by", security)

	// cosign agrees with the text that the manual gives.
	write(t, w.path("text"), "caasrel approval v1 "+byQA.Record+"\n")
	write(t, w.path("text.sig"), decode[struct{ Signature string }](t, read(t, w.path(byQA.Path))).Signature)
	succeed(t, v.reaching(judge(t, "cosign", "verify-blob", "--insecure-ignore-tlog", "--key", qa, "--signature", w.path("text.sig"), w.path("text"))))
}

func TestALoginThatMayNotListTagsStillPromotes(t *testing.T) {
	t.Parallel()
	behind, _ := startRegistry(t)
	var denying atomic.Bool
	forward := rig.Forward(behind)
	dev := serve(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if denying.Load() && strings.HasSuffix(req.URL.Path, "/tags/list") {
			regDeny(w, req, http.StatusForbidden, "DENIED", "no listing")
			return
		}
		forward.ServeHTTP(w, req)
	}))
	w, _ := buildSigned(t, dev+"/dev")
	denying.Store(true)
	promotion := trusting("promote", "dist", "--to", behind+"/prod")
	contains(t, w.fails(append(promotion, "--approved-by", inShared("other-keys/cosign.pub"))...), "approvals cannot be read")
	promoted := execute(t, w.command(promotion...))
	equal(t, "exit code", promoted.code, 0)
	contains(t, promoted.stderr, "approvals may stay behind")
}
