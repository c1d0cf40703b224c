//go:build e2e

package e2e

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestOneBumpUpdatesAPinnedTerraformFile(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "")
	w.ok("init")
	w.ok("bump", "kubernetes", "--upstream", "1.16.3", "--force")
	const images = "default = {\n  hyperkube   = \"k8s.gcr.io/hyperkube:v1.16.3\"\n  other = \"other:v1.16.3\"\n}\n"
	write(t, w.path("terraform/variables.tf"), images)
	w.edit("components/kubernetes/component.yaml", "templates:", "pins: [{file: ../../terraform/variables.tf, match: 'hyperkube:v{version}'}]\ntemplates:")
	run(t, "git", "init", "-q", w.dir)
	run(t, "git", "-C", w.dir, "add", ".")
	contains(t, w.ok("bump", "kubernetes", "--upstream", "1.17.0"), "1.16.3-1 -> 1.17.0-1", "caasrel lock")
	equal(t, "changes", run(t, "git", "-C", w.dir, "diff", "--numstat"),
		"4\t1\tcomponents/hyperkube/caas-hyperkube.spec\n4\t1\tcomponents/kubernetes/caas-kubernetes.spec\n1\t1\tterraform/variables.tf\n")
	equal(t, "variables.tf", read(t, w.path("terraform/variables.tf")), strings.Replace(images, "1.16.3", "1.17.0", 1))
	w.edit("terraform/variables.tf", "v1.17.0", "v1.17.1")
	contains(t, w.fails("check"), "variables.tf:2", "[pin]")
	contains(t, w.fails("bump", "etcd", "--upstream", "3.3.0", "--force"), "requires etcd >=3.4.0")
}

func TestOutdatedAndLatest(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "")
	w.ok("init")
	registry, _ := startRegistry(t)
	for _, tag := range []string{"v3.6.4", "v3.6.7", "v3.6.10", "v3.6.11-rc.0", "v3.6.12-arm64", "v3.7.0", "latest"} {
		run(t, "crane", "append", "--oci-empty-base", "-f", emptyTar(t), "-t", registry+"/etcd-development/etcd:"+tag)
	}
	site := serve(t, http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(out, "v1.35.2") }))
	write(t, w.path("caasrel.yaml"), "mirrors: {gcr.io: '"+registry+"', registry.k8s.io: '"+registry+"', 'https://dl.k8s.io': 'http://"+site+"'}\n")
	w.edit("components/etcd/component.yaml", "templates:", "upstream: {constraint: '~3.6'}\ntemplates:")
	equal(t, "outdated", strings.Join(strings.Fields(w.ok("outdated", "etcd", "kubernetes", "hyperkube")), " "),
		"NAME CURRENT LATEST NEWER etcd 3.6.5 3.6.10 3.6.7 3.6.10 kubernetes 1.34.3 1.35.2 1.35.2 hyperkube 1.34.3 follows kubernetes")
	contains(t, w.ok("bump", "etcd", "kubernetes", "--upstream", "latest"), "3.6.5-1 -> 3.6.10-1", "1.34.3-1 -> 1.35.2-1")
	contains(t, w.ok("outdated", "etcd"), "up to date")
}

func TestLatestReadsReleasesAndNotTheirNotes(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "")
	site := serve(t, http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(out, `[{"tag_name": "tool-1.4.0rc1"}, {"tag_name": "tool-1.3.0", "body": "Built with go 1.22.4"}]`)
	}))
	write(t, w.path("app.spec"), "Name: app\nVersion: 1.2.3\nRelease: 3\nSource0: tool-%{version}.tar.gz\n")
	write(t, w.path("component.yaml"), "upstream: {url: 'http://"+site+"/releases'}\n")
	contains(t, w.ok("bump", "app", "--upstream", "latest"), "1.2.3-3 -> 1.3.0-1")
}

func emptyTar(t *testing.T) string {
	file := t.TempDir() + "/empty.tar"
	write(t, file, string(make([]byte, 1024)))
	return file
}
