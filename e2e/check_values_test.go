//go:build e2e

package e2e

import (
	"strings"
	"testing"
)

func TestCheckAsksBinariesAboutValues(t *testing.T) {
	t.Parallel()
	w := stock(t)
	contains(t, w.ok("check", "--json"), `"findings": []`)
	w.edit(masterDefaults, "[NodeRestriction]", "[NodeRestriction, PodSecurityPolicy]")
	w.edit(masterDefaults, "Node,RBAC", "Node,rbac")
	w.edit(masterDefaults, "--leader-elect=true", "--leader-elect=perhaps")
	w.edit("components/kubernetes/ansible/roles/kube_node/defaults/main.yaml.in", "\nkubelet_params:\n",
		"\nkubelet_params:\n  - --node-labels=zone=a,node-role.kubernetes.io/master=\n")
	for _, command := range [][]string{{"check"}, {"build", "--dry-run"}} {
		out := w.fails(command...)
		contains(t, out, `kube-apiserver refuses "PodSecurityPolicy"`, `refuses "rbac"`, `kube-scheduler refuses "perhaps"`,
			`kubelet refuses "node-role.kubernetes.io/master="`)
		equal(t, "findings", strings.Count(out, "[flag-value]"), 5)
	}
}

func TestCheckComparesABinaryWithItsComponent(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "")
	write(t, w.path("caasrel.yaml"), "version: 1\n")
	write(t, w.path("components/etcd/etcd.spec"), "Name: etcd\nVersion: 3.99.0\nRelease: 1\nSummary: etcd\nLicense: MIT\nSource0: etcd\n%description\netcd\n%files\n")
	write(t, w.path("components/etcd/etcd"), read(t, tool(t, "etcd")))
	contains(t, w.fails("check"), "[binary-version] etcd says that it is 3.", "ships as 3.99.0")
}

// Whatever Ansible leaves unrendered behind hostvars is refused, and the rest is equal.
func TestVariablesBehindHostvars(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "")
	write(t, w.path("hosts.yaml"), `all:
  hosts: {one: {ansible_connection: local, ip: 192.0.2.1}}
  vars:
    nested: "{{ hostvars[inventory_hostname].ip }}"
    guarded: "{{ hostvars[inventory_hostname].ip | default('none') }}"
    broken: "{{ missing }}"
    plain: "{{ ip }} {{ groups.all[0] }}"
`)
	for _, expression := range []string{
		"nested", "hostvars.one.nested", "hostvars.one.guarded", "hostvars.one.plain", "hostvars.one.broken | default('x')", "hostvars.one.hostvars is defined",
	} {
		write(t, w.path("t.j2"), "={{ "+expression+" }}\n")
		cmd := judge(t, "ansible", "one", "-i", w.path("hosts.yaml"), "-m", "template", "-a", "src="+w.path("t.j2")+" dest="+w.path("theirs"))
		cmd.Env = append(cmd.Environ(), "ANSIBLE_HOME="+w.path("a"), "ANSIBLE_REMOTE_TEMP="+w.path("a/remote"))
		succeed(t, cmd)
		theirs := read(t, w.path("theirs"))
		render := []string{"render", "--file", "t.j2", "-i", "hosts.yaml", "--host", "one"}
		if strings.Contains(theirs, "{{") {
			contains(t, w.fails(render...), "hosts.yaml:", "unrendered")
		} else {
			equal(t, expression, execute(t, w.command(render...)).stdout, theirs)
		}
	}
}

func TestCheckJudgesAnInventorysExtraFlags(t *testing.T) {
	t.Parallel()
	w := stock(t)
	write(t, w.path("hosts.yaml"), `caas_master:
  hosts: {m1: {ansible_host: 192.0.2.1}}
  vars:
    apiserver_extra_params: [--enable-admission-plugins=PodPreset]
    controllermanager_extra_params: [--node-cidr-mask-size=8]
    kubelet_extra_params: [--node-labels=kubernetes.io/role=a]
    etcd_extra_params: [--snapshot-count=many]
`)
	contains(t, w.fails("check", "-i", "hosts.yaml"), `refuses "PodPreset"`, "one node's /8", `refuses "kubernetes.io/role=a"`, `etcd refuses "many"`)
}
