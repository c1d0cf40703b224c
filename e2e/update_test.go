//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// useSourcesOf gives a stored workspace the mirror of a stock workspace, and the upstream versions that it has.
func useSourcesOf(today, w *workspace) {
	w.t.Helper()
	w.env = today.env
	write(w.t, w.path("caasrel.yaml"), read(w.t, today.path("caasrel.yaml")))
	type component struct{ Name, Version string }
	have := decode[[]component](w.t, w.ok("list", "--json"))
	for _, c := range decode[[]component](w.t, today.ok("list", "--json")) {
		if c.Name != "hyperkube" && !slices.Contains(have, c) {
			w.ok("bump", c.Name, "--upstream", c.Version, "--force")
		}
	}
}

func TestUpdateOfTheReleasedVersionsWorkspace(t *testing.T) {
	t.Parallel()
	today := stock(t)
	w := unpackStored(t, "841032d").workspace("bumped")
	useSourcesOf(today, w)
	versions := w.ok("list")
	const edited = "components/calico/component.yaml"
	mine := read(t, w.path(edited)) + "# Ours.\n"
	write(t, w.path(edited), mine)
	const windows = "components/kubernetes/caas-kubernetes.spec"
	write(t, w.path(windows), strings.ReplaceAll(read(t, w.path(windows)), "\n", "\r\n"))
	must(t, os.RemoveAll(w.path("components/flannel")))

	before := folderText(t, w.dir)
	planned := w.ok("init", "--update", "--dry-run")
	equal(t, "a dry run changes nothing", folderText(t, w.dir) == before, true)
	result := decode[struct {
		Changes []struct{ Path, Action string }
		BumpDue []string
	}](t, w.ok("init", "--update", "--json"))
	for _, c := range result.Changes {
		contains(t, planned, c.Path)
		equal(t, c.Path+" counts as edited", c.Action == "edited" || c.Action == "obsolete", c.Path == edited)
	}
	equal(t, "the versions", w.ok("list"), versions)
	equal(t, "the edited file", read(t, w.path(edited)), mine)
	equal(t, "the new file", read(t, w.path(edited+".new")), read(t, today.path(edited)))
	equal(t, "the differences from a new workspace",
		execute(t, judge(t, "diff", "-rq", "-x", "*.spec", "-x", "component.yaml*", today.path("components"), w.path("components"))).stdout,
		"Only in "+today.path("components")+": flannel\n")
	contains(t, w.ok("init", "--update"), "up to date")

	// The spec copies this whole folder into the RPM.
	write(t, w.path("components/pause/ansible/roles/pause/defaults/main.yaml.in.new"), "{{ not: [[ valid\n")
	contains(t, w.ok(append([]string{"bump"}, result.BumpDue...)...), "kubernetes")
	w.ok("check")
	w.ok("build", "--rpm", "--image", "--dry-run")
	rpms, err := filepath.Glob(w.path("dist/dry-run/rpms/*.rpm"))
	must(t, err)
	packed := run(t, "rpm", append([]string{"-qlp"}, rpms...)...)
	contains(t, packed, "roles/pause/defaults/main.yaml")
	equal(t, "a .new file is packed", strings.Contains(packed, ".new"), false)
}

func TestUpdateBringsAStockWorkspaceToTodaysRoles(t *testing.T) {
	t.Parallel()
	today := stock(t)
	w := unpackStored(t, "716c138").workspace("stock")
	useSourcesOf(today, w)

	t.Log("the roles are right for Ansible 2.14, so they still build")
	contains(t, w.ok("check", "--set", "etcd.mode=proxy"), "0 errors", "[ansible-2.19] host_addresses is text", "[open-etcd-proxy]")
	w.ok("build", "--rpm", "--set", "etcd.mode=proxy")

	w.ok("init", "--update")
	// This also shows a .new file, or an old one that stays.
	run(t, "diff", "-r", "-I", "^%define RPM_M", "-I", "^[*-] ", "-B", today.path("components"), w.path("components"))
	w.ok("check", "--strict", "--set", "etcd.mode=proxy")
}
