//go:build e2e

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// withModules runs Python with the stock modules at hand. `call` runs one as Ansible would, and returns its result.
func withModules(t *testing.T, script string, args ...string) string {
	t.Helper()
	tool(t, "ansible-playbook")
	const preamble = `
import contextlib, io, json, os, sys
import ansible.module_utils
ansible.module_utils.__path__.append("kube_common/module_utils")
from ansible.module_utils import basic
sys.path += ["kube_common/library", "kube_node/library"]
def call(module, **arguments):
    basic._ANSIBLE_ARGS = json.dumps({"ANSIBLE_MODULE_ARGS": dict(arguments, _ansible_no_log=True)}).encode()
    with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.suppress(SystemExit):
        module.main()
    return json.loads(output.getvalue())
`
	// Debian's Ansible belongs to Debian's Python.
	cmd := judge(t, "/usr/bin/python3", append([]string{"-B", "-c", preamble + script}, args...)...)
	cmd.Dir = "../components/kubernetes/ansible/roles"
	return strings.TrimSpace(succeed(t, cmd))
}

func writeProgram(t *testing.T, file, script string) {
	t.Helper()
	write(t, file, "#!/bin/sh\n"+script+"\n")
	must(t, os.Chmod(file, 0o755))
}

func TestTheCheckOfAHostKnowsWhatTheReleaseCannotWorkWith(t *testing.T) {
	t.Parallel()
	const script = `
import caas_preflight
host, kubernetes, network, flag = sys.argv[1:]
os.environ["PATH"] = host + ":" + os.environ["PATH"]
caas_preflight.CGROUP_V2 = host + "/cgroup.controllers"
print(call(caas_preflight, skip=["swap", "registry"], modules=[], programs={}, registry="unused",
           kubernetes=kubernetes, network=network, kubelet_flags=[flag]).get("msg", ""))
`
	for name, c := range map[string]struct {
		kubernetes, network, flag, active, settings, want string
		cgroupV2                                          bool
	}{
		"cgroup v1 on 1.34":       {kubernetes: "1.34.3"},
		"cgroup v1 on 1.35":       {kubernetes: "1.35.0~rc.1", want: "cgroup v1"},
		"cgroup v1, allowed":      {kubernetes: "1.35.0", flag: "--fail-cgroupv1=false"},
		"cgroup v2":               {kubernetes: "1.35.0", cgroupV2: true},
		"firewalld and Calico":    {kubernetes: "1.34.3", network: "calico", active: "firewalld", want: "firewalld runs"},
		"firewalld and flannel":   {kubernetes: "1.34.3", network: "flannel", active: "firewalld"},
		"NetworkManager":          {kubernetes: "1.34.3", network: "calico", active: "NetworkManager", settings: "# cali*", want: "unmanaged-devices="},
		"NetworkManager, held":    {kubernetes: "1.34.3", network: "calico", active: "NetworkManager", settings: "unmanaged-devices=interface-name:cali*"},
		"NetworkManager, flannel": {kubernetes: "1.34.3", network: "flannel", active: "NetworkManager"},
	} {
		host := t.TempDir()
		writeProgram(t, host+"/systemctl", `[ "$2" = "`+c.active+`" ] && echo active || echo inactive`)
		writeProgram(t, host+"/NetworkManager", "echo '"+c.settings+"'")
		if c.cgroupV2 {
			write(t, host+"/cgroup.controllers", "")
		}
		got := withModules(t, script, host, c.kubernetes, c.network, c.flag)
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAHostsAuthorityIsKnownByItsKey(t *testing.T) {
	t.Parallel()
	newKey := func() *ecdsa.PrivateKey {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		must(t, err)
		return key
	}
	certificate := func(key *ecdsa.PrivateKey) string {
		template := &x509.Certificate{Subject: pkix.Name{CommonName: "kubernetes-ca"}}
		der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
		must(t, err)
		return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	}
	publicKey := func(key *ecdsa.PrivateKey) string {
		der, err := x509.MarshalPKIXPublicKey(key.Public())
		must(t, err)
		return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))
	}
	own, other := newKey(), newKey()
	for name, c := range map[string]struct{ onHost, inFolder, want string }{
		"a new host":          {"", certificate(own), ""},
		"a renewed authority": {certificate(own), strings.ReplaceAll(certificate(own), "\n", "\r\n"), ""},
		"another authority":   {certificate(own), certificate(other), "is not this cluster's"},
		"the same key":        {publicKey(own), publicKey(own), ""},
		"another key":         {publicKey(own), publicKey(other), "is not this cluster's"},
		"a damaged file":      {"-----BEGIN CERTIFICATE-----\nMAA=\n-----END CERTIFICATE-----\n", certificate(own), "is damaged"},
	} {
		file := t.TempDir() + "/ca.pem"
		if c.onHost != "" {
			write(t, file, c.onHost)
		}
		got := withModules(t, "import caas_authorities\nprint(call(caas_authorities, wanted={sys.argv[1]: sys.argv[2]}).get('msg', ''))", file, c.inFolder)
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAListOfRegistriesFoldersBecomesOneThatHasThemAll(t *testing.T) {
	t.Parallel()
	host := t.TempDir()
	writeProgram(t, host+"/containerd", "true")
	write(t, host+"/docker/other.example/ca.crt", "theirs")
	write(t, host+"/config.toml", "version = 3\n[plugins.'io.containerd.cri.v1.images'.registry]\nconfig_path = '"+host+"/certs.d:"+host+"/docker'\n")
	got := withModules(t, `
import caas_containerd, tomllib
os.environ["PATH"] = sys.argv[1] + ":" + os.environ["PATH"]
caas_containerd.CONFIG = sys.argv[1] + "/config.toml"
changed = [call(caas_containerd, sandbox_image="p", registry="ours.example", ca="ours")["changed"] for _ in range(2)]
print(changed, tomllib.load(open(caas_containerd.CONFIG, "rb"))["plugins"]["io.containerd.cri.v1.images"]["registry"]["config_path"])
`, host)
	equal(t, "the runs and the folder", got, "[True, False] "+host+"/certs.d")
	equal(t, "our authority", read(t, filepath.Join(host, "certs.d/ours.example/ca.pem")), "ours\n")
	equal(t, "the other registry's", read(t, filepath.Join(host, "certs.d/other.example/ca.crt")), "theirs")
}
