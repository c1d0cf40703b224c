package smoke

import (
	"strings"
	"testing"

	"github.com/caasrel/caasrel/pipeline/internal/pki"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

func twoHosts(t *testing.T) *ports {
	p := newPorts([]pki.Host{{Name: "a", Address: "192.0.2.1"}, {Name: "b", Address: "192.0.2.2"}})
	t.Cleanup(p.release)
	return p
}

func flagsOf(line string) deploy.CommandLine {
	var args []deploy.Arg
	for text := range strings.FieldsSeq(line) {
		args = append(args, deploy.Arg{Text: text})
	}
	return deploy.Command{Args: args}.CommandLine()
}

func rewritten(t *testing.T, p *ports, host, line string) deploy.CommandLine {
	t.Helper()
	p.noteWildcards(host, flagsOf(line))
	fs, err := p.rewrite(host, "/root-of-"+host, flagsOf(line))
	if err != nil {
		t.Fatal(err)
	}
	return fs
}

func TestOnlyPathsAddressesAndPortsChange(t *testing.T) {
	p := twoHosts(t)
	same := "start --etcd-prefix=/registry --service-account-issuer=https://kubernetes.default --range=10.96.0.0/12 --gates=A=true,B=false --insecure-port=0"
	fs := rewritten(t, p, "a", same+" --ca /etc/ca.pem --data-dir=/../x --bind-address=192.0.2.1 --secure-port=6443"+
		" --initial-cluster=a=https://192.0.2.1:2380,b=http://b:2380 --oidc-issuer-url=https://id.example.com/x --listen-addr=[2001:db8::1]:1")
	port := func(address, port string) string { return p.given[socket{address: address, port: port}] }
	want := same + " --ca=/root-of-a/etc/ca.pem --data-dir=/root-of-a/x --bind-address=127.0.0.1 --secure-port=" + port("192.0.2.1", "6443") +
		" --initial-cluster=a=https://127.0.0.1:" + port("192.0.2.1", "2380") + ",b=http://127.0.0.1:" + port("192.0.2.2", "2380") +
		" --oidc-issuer-url=https://127.0.0.1:" + port("id.example.com", "443") + "/x --listen-addr=127.0.0.1:" + port("2001:db8::1", "1")
	if got := strings.Join(fs.Args(), " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got := p.restore(fs.Value("initial-cluster")); got != "a=https://192.0.2.1:2380,b=http://192.0.2.2:2380" {
		t.Errorf("restored to %s", got)
	}
}

func TestProgramsMeetOnlyWhereTheyWouldOnRealHosts(t *testing.T) {
	for _, c := range []struct {
		listen, from, dial string
		meet               bool
	}{
		{"192.0.2.1:4111", "b", "192.0.2.1:4111", true},
		{"192.0.2.1:4111", "b", "192.0.2.1:2379", false},
		{"192.0.2.1:4111", "a", "127.0.0.1:4111", false},
		{"127.0.0.1:4111", "a", "localhost:4111", true},
		{"127.0.0.1:4111", "b", "127.0.0.1:4111", false},
		{"0.0.0.0:4111", "b", "a:4111", true},
		{":4111", "a", "127.0.0.1:4111", true},
		{"0.0.0.0:4111", "a", "192.0.2.2:4111", false},
	} {
		p := twoHosts(t)
		listen := rewritten(t, p, "a", "--listen-addr="+c.listen).Value("listen-addr")
		if dial := rewritten(t, p, c.from, "--endpoints="+c.dial).Value("endpoints"); (listen == dial) != c.meet {
			t.Errorf("%+v: listens on %s, dials %s", c, listen, dial)
		}
	}
}

func TestWhatCannotBeMovedIsRefused(t *testing.T) {
	for _, line := range []string{
		"--discovery-srv=example.com", "--etcd-servers=192.0.2.1", "--etcd-servers=unix:///run/etcd.sock",
		"--etcd-servers=https://user@example.com", "--etcd-servers=https://a:99999", "--data-dir=../x",
	} {
		name, _, _ := strings.Cut(line, "=")
		if _, err := twoHosts(t).rewrite("a", "/a", flagsOf(line)); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", line, err)
		}
	}
}
