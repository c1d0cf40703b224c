//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// vaultSite is a stock workspace, with the password of Ansible Vault in ../password.
func vaultSite(t *testing.T) *workspace {
	w := newWorkspace(t, "")
	w.ok("init")
	write(t, filepath.Join(w.dir, "../password"), "correct horse\n")
	write(t, w.path("hosts.yaml"), "caas_master:\n  hosts:\n    m1: {private_ip: 192.0.2.11}\n    m2:\n    m3:\n")
	return w
}

// withAnsibleVault runs a script in the workspace, where ansible-vault finds the password.
func (w *workspace) withAnsibleVault(script string) {
	w.t.Helper()
	cmd := judge(w.t, "bash", "-e", "-o", "pipefail", "-c", script)
	cmd.Dir = w.dir
	cmd.Env = append(cmd.Env, "ANSIBLE_VAULT_PASSWORD_FILE=../password", "PATH="+filepath.Dir(tool(w.t, "ansible-vault"))+":"+os.Getenv("PATH"))
	succeed(w.t, cmd)
}

func TestPKIReadsWhatAnsibleVaultEncrypts(t *testing.T) {
	w := vaultSite(t)
	write(t, w.path("extra.yaml"), "cluster_domain: inner.example\n")
	write(t, w.path("host_vars/m2.yaml"), "private_ip: 192.0.2.12\n")
	w.withAnsibleVault(`ansible-vault encrypt hosts.yaml extra.yaml host_vars/m2.yaml
		ansible-vault encrypt_string --vault-id prod@../password --encrypt-vault-id prod --name private_ip 192.0.2.13 > host_vars/m3.yaml`)
	contains(t, read(t, w.path("host_vars/m3.yaml")), "$ANSIBLE_VAULT;1.2;AES256;prod")
	pki := []string{"pki", "-i", "hosts.yaml", "-e", "@extra.yaml"}
	contains(t, w.fails(pki...), "there is no password")

	write(t, w.path("ansible.cfg"), "[defaults]\nvault_password_file = ../password\n")
	shown := w.ok(pki...) + read(t, w.path("caasrel.clusters"))
	equal(t, "an address is shown", strings.Contains(shown, "192.0.2."), false)
	for _, n := range []string{"1", "2", "3"} {
		certificate := certificateIn(t, w.path("pki/hosts/m"+n+"/etc/kubernetes/ssl/apiserver"+n+".pem"))
		must(t, certificate.VerifyHostname("192.0.2.1"+n))
		must(t, certificate.VerifyHostname("kubernetes.default.svc.inner.example"))
	}
}

func TestThePKIFolderIsSharedAsTheManualSays(t *testing.T) {
	commands := regexp.MustCompile(`(?m)^.*ansible-vault .*pki\.vault.*$`).FindAllString(read(t, "../docs/deploying.md"), -1)
	if len(commands) != 2 {
		t.Fatalf("the manual has %q", commands)
	}
	w := vaultSite(t)
	w.ok("pki", "-i", "hosts.yaml")
	w.withAnsibleVault(commands[0])
	contains(t, read(t, w.path("pki.vault")), "$ANSIBLE_VAULT;")

	clone := vaultSite(t)
	for _, name := range []string{"caasrel.clusters", "pki.vault"} {
		write(t, clone.path(name), read(t, w.path(name)))
	}
	contains(t, clone.fails("pki", "-i", "hosts.yaml"), "have authorities already")
	clone.withAnsibleVault(commands[1])
	contains(t, clone.ok("pki", "-i", "hosts.yaml"), "Wrote 0 files")
	equal(t, "the folders are the same", read(t, clone.path("pki/admin.kubeconfig")) == read(t, w.path("pki/admin.kubeconfig")), true)
}
