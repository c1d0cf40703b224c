//go:build e2e

package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// installedRoles builds the stock RPMs, installs them, and returns the roles' folder.
func installedRoles(t *testing.T, w *workspace, args ...string) string {
	t.Helper()
	var files []string
	for _, rpm := range w.build(append(args, "--rpm")...).RPMs() {
		files = append(files, w.path("dist/"+rpm.File))
	}
	root := t.TempDir()
	installRPMs(t, root, "-i", files...)
	return root + "/etc/ansible/roles"
}

// playbook runs plays on this machine, in the name of the inventory's hosts.
func playbook(t *testing.T, roles, inventory, plays string, args ...string) {
	t.Helper()
	playbookWith(t, "ansible-playbook", roles, inventory, plays, args...)
}

// bothAnsibles returns the ansible-playbook of the oldest ansible-core that the roles support, and of the newest.
func bothAnsibles() []string { return []string{"ansible-playbook", "../ansible/bin/ansible-playbook"} }

func playbookWith(t *testing.T, ansible, roles, inventory, plays string, args ...string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "play.yaml")
	write(t, file, plays)
	cmd := judge(t, ansible, append([]string{"-i", inventory, "-c", "local", "-e", "ansible_python_interpreter=/usr/bin/python3", file}, args...)...)
	cmd.Env = append(cmd.Env, "ANSIBLE_ROLES_PATH="+roles, "ANSIBLE_PIPELINING=1", "ANSIBLE_REMOTE_TMP="+t.TempDir())
	succeed(t, cmd)
}

func flagValue(params []string, name string) string {
	i := slices.IndexFunc(params, func(p string) bool { return strings.HasPrefix(p, name+"=") })
	if i < 0 {
		return "none"
	}
	return params[i][len(name)+1:]
}

var wantedFlags = []struct{ host, mode, servers, certificate string }{
	{"master-1", "server", "https://192.0.2.11:4111,https://192.0.2.12:4111,https://192.0.2.20:4111", "/etc/etcd/ssl/etcd1.pem"},
	{"master-10", "server", "https://192.0.2.20:4111,https://192.0.2.11:4111,https://192.0.2.12:4111", "/etc/etcd/ssl/etcd10.pem"},
	{"master-2", "proxy", "https://192.0.2.12:2379,https://192.0.2.11:2379,https://192.0.2.20:2379", "/etc/etcd/ssl/etcd2.pem"},
}

func TestAnsibleGivesTheEtcdFlags(t *testing.T) {
	t.Parallel()
	for _, want := range wantedFlags {
		roles, out := installedRoles(t, stock(t), "--set", "etcd.mode="+want.mode), t.TempDir()+"/params.json"
		playbook(t, roles, testdata("inventory/hosts.yaml"), `
- hosts: `+want.host+`
  gather_facts: false
  roles: [{role: kube_master, when: false}]
  tasks:
    - copy: {content: "{{ apiserver_params | to_json }}", dest: `+out+`}
`)
		params := decode[[]string](t, read(t, out))
		equal(t, want.host+" servers", flagValue(params, "--etcd-servers"), want.servers)
		equal(t, want.host+" certificate", flagValue(params, "--etcd-certfile"), want.certificate)
	}
}

func TestBothAnsiblesReadThePlaybooks(t *testing.T) {
	t.Parallel()
	roles := installedRoles(t, stock(t))
	var plays string
	for _, name := range []string{"site", "snapshot", "restore", "remove"} {
		plays += "- import_playbook: " + filepath.Join(roles, "../../../usr/share/caas", name+".yaml") + "\n"
	}
	for _, ansible := range bothAnsibles() {
		playbookWith(t, ansible, roles, testdata("inventory/hosts.yaml"), plays, "--syntax-check")
	}
}

func TestServerModeRefusesOldEtcd(t *testing.T) {
	t.Parallel()
	w := stock(t)
	w.edit("components/etcd/caas-etcd.spec", "3.4.16", "3.3.13")
	contains(t, w.fails("build", "kubernetes"), "component.yaml:2", "requires etcd >=3.4.0")
	w.ok("render", "kubernetes", "--set", "etcd.mode=proxy")
}
