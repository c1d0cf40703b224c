package rules

import (
	"context"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

func command(program, host, args string) deploy.Command {
	c := deploy.Command{Program: program, Host: host}
	for _, a := range strings.Fields(args) {
		c.Args = append(c.Args, deploy.Arg{Text: a, Pos: problem.Pos{File: "main.yaml", Line: 1}})
	}
	return c
}

// expect wants one finding for each text, in order.
func expect(t *testing.T, found []Finding, want ...string) {
	t.Helper()
	var got []string
	for _, f := range found {
		got = append(got, fmt.Sprintf("%d %s %s: %s %v", f.Line, f.Severity, f.Rule, f.Message, f.Hosts))
	}
	ok := len(got) == len(want)
	for i := 0; ok && i < len(got); i++ {
		ok = strings.Contains(got[i], want[i])
	}
	if !ok {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEtcd(t *testing.T) {
	const tls = "--etcd-cafile=ca "
	masters := []deploy.Master{{Name: "a", Address: "192.0.2.1"}, {Name: "b", Address: "192.0.2.2"}}
	for args, want := range map[string][]string{
		tls + "--etcd-servers=https://192.0.2.1:4111,https://b:4111":        nil,
		"--etcd-servers http://a:2379,http://b:2379":                        nil,
		"--etcd-servers=http://127.0.0.1:9":                                 nil,
		tls + "--etcd-servers=https://elsewhere:9":                          nil,
		tls + "--etcd-servers=https://a:4111<unknown>":                      nil,
		"<unknown> --etcd-servers=https://a:4111,https://b:4111":            nil,
		tls + "--etcd-servers=http://a:2379,http://b:2379":                  {"error etcd-tls"},
		tls + "--etcd-servers=http://<unknown>:<unknown>":                   {"error etcd-tls"},
		"--etcd_cafile=ca --etcd_servers=http://a:2379,http://b:2379":       {"error etcd-tls"},
		"--etcd-servers=https://a:4111,https://b:4111":                      {"no TLS flag"},
		tls + "--etcd-servers=https://a:<unknown>":                          {"a lacks b"},
		tls + "--etcd-servers=https://a:4111,https://b:4111,https://b:4111": {"a repeats b"},
		tls + "--etcd-servers=https://b:4111,https://a:4111":                {"a puts another"},
		tls + "--etcd-servers=https://a:2379,https://b:2379":                {"server's 4111"},
		"--etcd-servers=http://a:4111,http://b:4111":                        {"proxy's 2379"},
	} {
		t.Run(args, func(t *testing.T) {
			v := deploy.View{Masters: masters, EtcdPort: "4111", Commands: []deploy.Command{
				command("kube-apiserver", "a", args), command("etcd", "a", "grpc-proxy start --listen-addr=a:2379"),
			}}
			found := Run(t.Context(), Subject{View: v}).Findings
			expect(t, slices.DeleteFunc(found, func(f Finding) bool { return f.Rule == "open-etcd-proxy" }), want...)
		})
	}
}

func TestEtcdProxyWithTLS(t *testing.T) {
	const (
		secure  = "--etcd-cafile=ca --etcd-servers=https://a:"
		plain   = "--etcd-servers=http://a:"
		open    = "grpc-proxy start --listen-addr=a:2379 --cacert=ca --cert=c --key=k"
		guarded = open + " --cert-file=c --key-file=k --trusted-ca-file=ca"
		warning = "warning open-etcd-proxy"
	)
	for name, c := range map[string]struct {
		server, proxy, mode string
		want                []string
	}{
		"through it":            {secure + "2379", guarded, "", nil},
		"past it":               {secure + "4111", guarded, "", nil},
		"another port":          {secure + "1", guarded, "", []string{"server's 4111 or its proxy's 2379"}},
		"no TLS":                {plain + "2379", guarded, "", []string{"error etcd-endpoints: a uses http://"}},
		"no TLS, and past it":   {plain + "4111", guarded, "", []string{"error etcd-endpoints: a uses http://"}},
		"plain proxy":           {plain + "2379", open, "", []string{warning}},
		"TLS for anyone":        {secure + "2379", open + " --cert-file=c --key-file=k", "", []string{warning}},
		"flags not all known":   {secure + "2379", open + " <unknown>", "", nil},
		"in another component":  {secure + "2379", "", "proxy", nil},
		"no proxy in this mode": {secure + "2379", "", "server", []string{"server's 4111"}},
	} {
		t.Run(name, func(t *testing.T) {
			v := deploy.View{
				Masters: []deploy.Master{{Name: "a", Address: "192.0.2.1"}}, EtcdPort: "4111", ProxyPort: "2379", EtcdMode: c.mode,
				Commands: []deploy.Command{command("kube-apiserver", "a", c.server), command("etcd", "a", c.proxy)},
			}
			expect(t, Run(t.Context(), Subject{View: v}).Findings, c.want...)
		})
	}
}

func TestHostsMerge(t *testing.T) {
	const args = "--listen-peer-urls=https://x:1 --cert-file=c --listen-client-urls=https://x:2,http://127.0.0.1:2"
	v := deploy.View{Commands: []deploy.Command{command("etcd", "a", args), command("etcd", "b", args)}}
	expect(t, Run(t.Context(), Subject{View: v}).Findings, "--listen-peer-urls uses https://, but no TLS flag is set [a b]")
	v.Example = true
	expect(t, Run(t.Context(), Subject{View: v}).Findings, "is set []")
}

const legacy = `apiVersion: v1
kind: List
items:
- kind: DaemonSet
  apiVersion: extensions/v1beta1
  metadata:
    annotations:
      scheduler.alpha.kubernetes.io/critical-pod: ""
    ownerReferences:
    - apiVersion: apps/v1beta1
      kind: Deployment
  spec:
    containers:
    - name: calico # __COMMENT__
      image: example.com/agent:1
    - image: <unknown>/caas/etcd:1@sha256:aa
      args: [__CNI_MTU__, __DIR__]
`

func TestManifests(t *testing.T) {
	for _, text := range []string{legacy, legacy + "<unknown>\n}{\n"} {
		s := Subject{Kubernetes: "1.34.3", Images: map[string]string{"etcd": "sha256:aa"}}
		s.View.Manifests = []deploy.Manifest{{Path: "m.yaml", Source: "{# note #}\n" + text, Text: text}}
		expect(t, Run(t.Context(), s).Findings, "6 error removed-api", "9 warning removed-api", "16 warning unpinned-image", "18 error placeholder: __DIR__")
		s.Kubernetes = "v1.15"
		expect(t, Run(t.Context(), s).Findings, "unpinned-image", "placeholder")
	}
}

func TestImages(t *testing.T) {
	images := map[string]string{"caas/etcd": "sha256:aa", "pause": ""}
	for ref, want := range map[string]string{
		"host:5000/caas/etcd:1@sha256:aa": "", "pause@sha256:bb": "", "<unknown>": "", "<unknown>/etcd:<unknown>": "",
		"host/caas/etcd@sha256:bb":                      "is not the one in this release, which is sha256:aa",
		"{{ .Values.image }}":                           "",
		"{{ .Values.registry }}/x:{{ .Chart.Version }}": "is not in this release",
		"{{ never_rendered }}":                          "is not in this release, and has no digest",
		"<unknown>/pause:1":                             "has no digest",
		"<unknown>/x:<unknown>":                         "is not in this release",
	} {
		if got, _ := imageFault(ref, images); got != want {
			t.Errorf("%s: got %q, want %q", ref, got, want)
		}
	}
}

func TestUnknownFlags(t *testing.T) {
	const args = "--v=2 --hidden --gone=1 --feature-gates=Beta=true,Stable=true,Dead=false"
	s := Subject{
		View: deploy.View{Commands: []deploy.Command{command("kubelet", "a", args), command("kubelet", "b", args)}},
		Usage: func(context.Context, string) (string, error) {
			return "  -v, --v Level  replaces --gone\n      --feature-gates map\n   kube:Beta=true|false (BETA)", nil
		},
		Accepts: func(_ context.Context, _ string, args ...string) (string, error) {
			switch {
			case args[0] == "--hidden=1" || args[0] == "--feature-gates=Stable=true":
				return "", nil
			case args[0] == "--feature-gates=Stable=false":
				return "cannot set feature gate Stable to false, feature is locked to true", nil
			case strings.HasPrefix(args[0], "--feature-gates="):
				return "unrecognized feature gate", nil
			}
			return "Error: unknown flag: " + args[0], errors.New("exit status 1")
		},
	}
	expect(t, Run(t.Context(), s).Findings, "error unknown-flag: kubelet does not know the flag --gone [a b]", "gate Dead")
	s.View.Commands = []deploy.Command{command("kubelet", "a", "--feature-gates=Stable=false")}
	expect(t, Run(t.Context(), s).Findings, "gate Stable locked to true")
	s.Accepts = func(context.Context, string, ...string) (string, error) { return "v1", nil }
	if r := Run(t.Context(), s); len(r.Findings) > 0 || len(r.Unchecked) != 1 || !strings.Contains(r.Unchecked[0], "no verdict") {
		t.Errorf("got %+v", r)
	}
	s.Usage = func(context.Context, string) (string, error) { return "", errors.New("built for arm64") }
	if r := Run(t.Context(), s); len(r.Findings) > 0 || len(r.Unchecked) != 1 || !strings.Contains(r.Unchecked[0], "arm64") {
		t.Errorf("got %+v", r)
	}
}

func TestVersionSkew(t *testing.T) {
	for v, want := range map[Version][]string{
		{Program: "kubelet", Version: "1.31.0"}:        nil,
		{Program: "kubectl", Version: "1.35.0"}:        nil,
		{Program: "kubelet", Version: "1.30.9"}:        {"too old"},
		{Program: "kube-scheduler", Version: "1.35.0"}: {"too new"},
	} {
		expect(t, Run(t.Context(), Subject{Versions: []Version{{Program: "kube-apiserver", Version: "1.34.3"}, v}}).Findings, want...)
	}
}

func TestStrictAndWaivers(t *testing.T) {
	const text = "a: __TOKEN__"
	s := Subject{View: deploy.View{Manifests: []deploy.Manifest{{Path: "a/b/c.yaml", Source: text, Text: text}}}}
	for glob, want := range map[string]bool{"": false, "b/*.yaml": false, "a/**": false, "x/c.yaml": true} {
		s.Strict = true
		s.Waivers = []Waiver{{Rule: "placeholder", File: glob, Reason: "known"}}
		if got := Run(t.Context(), s).Failed(); got != want {
			t.Errorf("%q: failed is %v", glob, got)
		}
	}
	s.View.Manifests[0].Text = "kind: ConfigMap\n" + text
	if !Run(t.Context(), Subject{View: s.View, Strict: true}).Failed() {
		t.Error("a warning passed a strict report")
	}
	if Run(t.Context(), Subject{View: s.View}).Failed() {
		t.Error("a warning failed the report")
	}
	if got, _ := json.Marshal(Run(t.Context(), Subject{})); string(got) != `{"findings":[],"unchecked":[]}` {
		t.Errorf("got %s", got)
	}
}

func TestSecrets(t *testing.T) {
	noise := sha512.Sum512([]byte("noise"))
	armour := func(label string) string { return string(pem.EncodeToMemory(&pem.Block{Type: label, Bytes: noise[:]})) }
	key := armour("EC PRIVATE KEY")
	url := base64.RawURLEncoding.EncodeToString
	for _, text := range []string{
		key, armour("PGP PRIVATE KEY BLOCK"), armour("ENCRYPTED SIGSTORE PRIVATE KEY"), fmt.Sprintf("%q", key),
		"client-key-data: " + base64.StdEncoding.EncodeToString([]byte(key)),
		"tls.key: " + base64.StdEncoding.EncodeToString([]byte(key)),
		url([]byte(`{"alg":"RS256"}`)) + "." + url([]byte(`{"sub":"a"}`)) + "." + url(noise[:]),
		"token=ghp_" + url(noise[:27]),
	} {
		expect(t, secretsIn([]byte("first\n"+text)), "2 error secret")
	}
	for _, text := range []string{
		armour("CERTIFICATE"), "\x00" + key, "client-key-data: {{ key | b64encode }}", "ghp_" + strings.Repeat("x", 36),
		"-----BEGIN PRIVATE KEY-----\n{{ key }}\n-----END PRIVATE KEY-----\n" + armour("CERTIFICATE"),
	} {
		expect(t, secretsIn([]byte(text)))
	}
}

func secretsIn(data []byte) []Finding {
	one := func(yield func(string, []byte) bool) { yield("f", data) }
	return Run(context.Background(), Subject{Texts: one}).Findings
}
