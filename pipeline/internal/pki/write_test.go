package pki

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
)

func example() Cluster {
	return Cluster{
		Hosts:        []Host{{"m1", "192.0.2.1", "1", true}, {"W1", "192.0.2.9", "", false}},
		EndpointHost: "api.example.com", EndpointPort: 8443, APIPort: 6443, ServiceCIDR: "10.96.0.0/12", Domain: "cluster.local",
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func load(dir, name string) pair {
	path := filepath.Join(dir, name)
	if strings.HasSuffix(name, ".kubeconfig") {
		return must(parseKubeconfig(path, must(os.ReadFile(path))))
	}
	return pair{must(os.ReadFile(path + ".pem")), must(os.ReadFile(path + "-key.pem"))}
}

func leaf(p pair) *x509.Certificate { return must(tls.X509KeyPair(p.cert, p.key)).Leaf }

func TestSubjectsNamesAndIssuers(t *testing.T) {
	dir := t.TempDir()
	must(Write(t.Context(), dir, example()))
	for _, c := range []struct{ file, ca, subject, names string }{
		{"m1/etc/etcd/ssl/etcd1", "etcd", "CN=m1", "192.0.2.1 127.0.0.1"},
		{"m1/etc/etcd/ssl/etcd-proxy1", "etcd", "O=etcd-proxy", ""},
		{"m1/etc/kubernetes/ssl/apiserver1", "kubernetes", "CN=kube-apiserver", "api.example.com m1 192.0.2.1 127.0.0.1 10.96.0.1 kubernetes.default.svc.cluster.local"},
		{"m1/etc/kubernetes/ssl/aggregation-client", "aggregation", "CN=aggregation-client", ""},
		{"m1/etc/kubernetes/kubeconfig/admin.kubeconfig", "kubernetes", "CN=kubernetes-admin,O=system:masters", ""},
		{"m1/etc/kubernetes/kubeconfig/scheduler.kubeconfig", "kubernetes", "CN=system:kube-scheduler", ""},
		{"W1/etc/kubernetes/kubeconfig/kubelet.kubeconfig", "kubernetes", "CN=system:node:w1,O=system:nodes", ""},
	} {
		cert := leaf(load(dir, "hosts/"+c.file))
		if cert.Subject.String() != c.subject {
			t.Errorf("%s is for %s", c.file, cert.Subject)
		}
		if err := cert.CheckSignatureFrom(leaf(load(dir, "ca/"+c.ca+"-ca"))); err != nil {
			t.Errorf("%s: %v", c.file, err)
		}
		for name := range strings.FieldsSeq(c.names) {
			if err := cert.VerifyHostname(name); err != nil {
				t.Errorf("%s: %v", c.file, err)
			}
		}
	}
}

func TestKeysArePrivateAndWorkersGetOnlyTheirOwn(t *testing.T) {
	dir := t.TempDir()
	var worker []string
	for _, name := range must(Write(t.Context(), dir, example())).Written {
		path := filepath.Join(dir, name)
		data := string(must(os.ReadFile(path)))
		if mode := must(os.Stat(path)).Mode(); mode != 0o600 && (strings.Contains(data, "PRIVATE") || strings.Contains(data, "key-data")) {
			t.Errorf("%s has mode %v", name, mode)
		}
		if strings.HasPrefix(name, "hosts/W1/") {
			worker = append(worker, filepath.Base(name))
		}
	}
	if want := []string{"kube-proxy.kubeconfig", "kubelet.kubeconfig", "ca.pem", "kubelet-key.pem", "kubelet.pem"}; !slices.Equal(worker, want) {
		t.Errorf("the worker gets %v", worker)
	}
}

func TestLaterRunsChangeOnlyWhatTheyMust(t *testing.T) {
	dir := t.TempDir()
	c := example()
	first := must(Write(t.Context(), dir, c))
	admin := load(dir, adminFile)
	if r := must(Write(t.Context(), dir, c)); len(r.Written) > 0 || !slices.Equal(r.Kept, first.Written) {
		t.Errorf("a second run wrote %v", r.Written)
	}
	c.Domain = "other.local"
	if r := must(Write(t.Context(), dir, c)); !slices.Equal(r.Written, []string{"hosts/m1/etc/kubernetes/ssl/apiserver1.pem"}) {
		t.Errorf("a new domain wrote %v", r.Written)
	}
	for _, age := range []time.Duration{leafLife - day, authorityLife - day} {
		r := must(write(t.Context(), dir, c, time.Now().Add(age), nil))
		if slices.ContainsFunc(r.Written, func(name string) bool { return strings.HasSuffix(name, "-key.pem") }) ||
			slices.Contains(r.Written, "ca/etcd-ca.pem") != (age > leafLife) {
			t.Errorf("renewal after %v wrote %v", age, r.Written)
		}
		if now := load(dir, adminFile); !bytes.Equal(now.key, admin.key) || bytes.Equal(now.cert, admin.cert) {
			t.Error("renewal must keep a kubeconfig's key and replace its certificate")
		}
	}
}

func TestABalancerOnEachHost(t *testing.T) {
	dir := t.TempDir()
	c := example()
	c.Hosts = append(c.Hosts, Host{"2", "2001:db8::2", "2", true})
	c.EndpointHost = "192.0.2.1"
	first := must(Write(t.Context(), dir, c))
	keys := map[string][]byte{}
	for _, name := range first.Written {
		if base, ok := strings.CutSuffix(name, "-key.pem"); strings.HasSuffix(name, ".kubeconfig") || ok && slices.Contains(first.Written, base+".pem") {
			keys[base] = load(dir, base).key
		}
	}

	c.OwnBalancer = true
	c.BalancerPort = 6444
	must(Write(t.Context(), dir, c))
	for name, key := range keys {
		if !bytes.Equal(load(dir, name).key, key) {
			t.Errorf("%s has a new key", name)
		}
		if !strings.HasSuffix(name, ".kubeconfig") {
			continue
		}
		want := map[string]string{"default": "https://127.0.0.1:6444"}
		if name == adminFile {
			want = map[string]string{"default": "https://192.0.2.1:8443", "m1": "https://192.0.2.1:8443", "2": "https://[2001:db8::2]:8443"}
		}
		if got := serversByContext(filepath.Join(dir, name)); !maps.Equal(got, want) {
			t.Errorf("%s names %v", name, got)
		}
	}
	for _, name := range []string{"127.0.0.1", "192.0.2.1", "2001:db8::2"} {
		must(0, leaf(load(dir, "hosts/m1/etc/kubernetes/ssl/apiserver1")).VerifyHostname(name))
	}
}

func serversByContext(file string) map[string]string {
	var config struct {
		Clusters []struct {
			Name    string
			Cluster struct{ Server string }
		}
		Contexts []struct {
			Name    string
			Context struct{ Cluster string }
		}
	}
	must(0, yaml.Unmarshal(must(os.ReadFile(file)), &config))
	servers := map[string]string{}
	for _, context := range config.Contexts {
		for _, cluster := range config.Clusters {
			if cluster.Name == context.Context.Cluster {
				servers[context.Name] = cluster.Cluster.Server
			}
		}
	}
	return servers
}

func TestAFolderOfOnlyAuthoritiesIsCompleted(t *testing.T) {
	clusters := Clusters{Path: filepath.Join(t.TempDir(), "list")}
	dir := t.TempDir()
	first := must(clusters.Write(t.Context(), dir, example()))
	recovered := t.TempDir()
	must(0, os.Mkdir(filepath.Join(recovered, "ca"), 0o777))
	originals := must(filepath.Glob(filepath.Join(dir, "ca/*")))
	for i, path := range originals {
		data := must(os.ReadFile(path))
		if i%2 == 0 {
			data = append([]byte("\ufeff"), bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))...)
		}
		must(0, os.WriteFile(filepath.Join(recovered, "ca", filepath.Base(path)), data, 0o755))
	}
	r := must(clusters.Write(t.Context(), recovered, example()))
	if len(first.NewKeys) != 4 || len(r.NewKeys) > 0 || r.Listed || len(r.Written)+len(r.Kept) != len(first.Written) {
		t.Errorf("got %+v after %+v", r, first)
	}
	for _, original := range originals {
		path := filepath.Join(recovered, "ca", filepath.Base(original))
		if !bytes.Equal(must(os.ReadFile(path)), must(os.ReadFile(original))) {
			t.Errorf("%s has changed", path)
		}
		if mode := must(os.Stat(path)).Mode(); strings.HasSuffix(path, "-key.pem") && mode != 0o600 {
			t.Errorf("%s has mode %v", path, mode)
		}
	}
	must(0, leaf(load(recovered, adminFile)).CheckSignatureFrom(leaf(load(dir, "ca/kubernetes-ca"))))
}

func TestBadClustersWriteNothing(t *testing.T) {
	for want, spoil := range map[string]func(*Cluster){
		"host's name": func(c *Cluster) { c.Hosts[0].Name = "../../x" },
		"nodeindex":   func(c *Cluster) { c.Hosts[0].Index = "/../x" },
		"two hosts":   func(c *Cluster) { c.Hosts[1].Name = "M1" },
		"no master":   func(c *Cluster) { c.Hosts = c.Hosts[1:] },
		"endpoint":    func(c *Cluster) { c.EndpointPort = 0 },
		"service":     func(c *Cluster) { c.ServiceCIDR = "10.96.0.0" },
	} {
		dir := t.TempDir()
		c := example()
		spoil(&c)
		if _, err := Write(t.Context(), filepath.Join(dir, "pki"), c); err == nil || !strings.Contains(err.Error(), want) || len(must(os.ReadDir(dir))) > 0 {
			t.Errorf("%s: got %v", want, err)
		}
	}
}

func TestDamagedFilesAreNeitherQuotedNorReplaced(t *testing.T) {
	for _, name := range []string{"ca/etcd-ca-key.pem", "ca/service-account-key.pem", adminFile, ".gitignore"} {
		dir := t.TempDir()
		must(Write(t.Context(), dir, example()))
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte("hunter2"), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Write(t.Context(), dir, example())
		if err == nil || !strings.Contains(err.Error(), name) || strings.Contains(err.Error(), "hunter2") || string(must(os.ReadFile(path))) != "hunter2" {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestLastCopyOfAKeyStays(t *testing.T) {
	for _, lost := range [][]string{{accountKeyFile}, {adminFile}, {"ca"}, {"ca", "hosts"}, {"ca/kubernetes-ca.pem", "ca/kubernetes-ca-key.pem"}} {
		dir := t.TempDir()
		must(Write(t.Context(), dir, example()))
		for _, name := range lost {
			must(0, os.RemoveAll(filepath.Join(dir, name)))
		}
		_, err := Write(t.Context(), dir, example())
		if _, written := os.Stat(filepath.Join(dir, lost[0])); err == nil || written == nil {
			t.Errorf("without %v: got %v", lost, err)
		}
	}
}

func TestAnotherIssuersCertificateStays(t *testing.T) {
	dir := t.TempDir()
	must(Write(t.Context(), dir, example()))
	theirs := must(issue(pair{}, "", identity{user: "Company CA"}, nil, time.Now())).cert
	path := filepath.Join(HostDir(dir, "m1"), "etc/kubernetes/ssl/apiserver1.pem")
	must(0, os.WriteFile(path, theirs, 0o600))
	if _, err := Write(t.Context(), dir, example()); err == nil || !bytes.Equal(must(os.ReadFile(path)), theirs) {
		t.Errorf("got %v", err)
	}
}
