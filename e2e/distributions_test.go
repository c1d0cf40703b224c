//go:build e2e

package e2e

import (
	"net/http"
	"strings"
	"testing"
)

func TestEachDistributionsDnfSeesOnlyItsOwn(t *testing.T) {
	t.Parallel()
	registry, _ := startRegistry(t)
	w := newWorkspace(t, testdata("small"))
	w.build("--rpm", "--image", "--dist", "el9,el10", "--arch", "amd64,arm64", "--name", "r1", "--registry", registry+"/dev",
		"--key", inShared("keys/cosign.key"), "--rpm-key", inShared("keys/rpm.asc"))
	host := newWorkspace(t, "")
	address := serve(t, http.FileServer(http.Dir(host.path("yum"))))
	host.ok("repo", "oci://"+registry+"/dev:r1", "--out", "yum", "--url", "http://"+address,
		"--key", inShared("keys/cosign.pub"), "--rpm-key", inShared("keys/rpm.asc"))

	for _, dist := range []string{"el9", "el10"} {
		client := newWorkspace(t, "")
		repoFile := read(t, host.path("yum/"+dist+"/caasrel.repo"))
		contains(t, repoFile, "\ngpgcheck=1", "repo_gpgcheck=1")
		write(t, client.path("dist/rpms/caasrel.repo"), repoFile)
		for _, arch := range []string{"x86_64", "aarch64"} {
			root := t.TempDir()
			contains(t, succeed(t, dnf(t, client, root, "--forcearch="+arch, "install", "app")), "app-1.0.0-1."+dist+"."+arch)
			seen := succeed(t, dnf(t, client, root, "--forcearch="+arch, "--quiet", "repoquery", "--available", "--queryformat=%{release}", "app"))
			equal(t, "the releases that "+dist+" sees on "+arch, strings.TrimSpace(seen), "1."+dist)
		}
	}
}
