//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/pipeline"
)

func findings(w *workspace, args ...string) (string, pipeline.Report) {
	w.t.Helper()
	o := execute(w.t, w.command(append([]string{"check", "--json"}, args...)...))
	if o.stdout == "" {
		w.t.Fatal(o.stderr)
	}
	report := decode[pipeline.Report](w.t, o.stdout)
	equal(w.t, "failure", o.code == 1, report.Failed())
	var rules []string
	for _, f := range report.Findings {
		rules = append(rules, f.Rule)
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(rules))), " "), report
}

func TestCheckOnSingleFiles(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "")
	for file, want := range map[string][2]string{
		"good.yaml":             {},
		"plain-endpoints.yaml":  {"etcd-tls", "master-1 master-10 master-2"},
		"substring-match.yaml":  {"etcd-endpoints", "master-1"},
		"own-not-first.yaml":    {"etcd-endpoints", "master-10 master-2"},
		"legacy-daemonset.yaml": {"placeholder removed-api unpinned-image"},
	} {
		rules, report := findings(w, "--file", testdata("check", file), "-i", testdata("inventory/hosts.yaml"), "--kubernetes", "1.34.3")
		equal(t, file, rules, want[0])
		var hosts []string
		for _, f := range report.Findings {
			hosts = append(hosts, f.Hosts...)
		}
		if want[1] != "" {
			equal(t, file+": hosts", strings.Join(slices.Compact(slices.Sorted(slices.Values(hosts))), " "), want[1])
		} else if want[0] != "" {
			equal(t, file+": findings", len(report.Findings), 4)
		}
	}
	rules, _ := findings(w, "--file", testdata("check/plain-endpoints.yaml"), "--file", testdata("check/own-not-first.yaml"))
	equal(t, "two files", rules, "etcd-endpoints etcd-tls")
	contains(t, w.fails("check", "--format", "github", "--file", testdata("check/plain-endpoints.yaml")), "::error file=", "line=6,title=etcd-tls::")
}

func TestStockComponentsGiveNoFindings(t *testing.T) {
	t.Parallel()
	w := stock(t)
	for _, args := range [][]string{
		{}, {"-i", testdata("inventory/hosts.ini")}, {"--set", "etcd.mode=proxy", "-i", testdata("inventory/hosts.yaml")},
		{"--set", "networking=flannel"}, {"--set", "networking=kube-router"},
	} {
		rules, report := findings(w, append(args, "--strict")...)
		equal(t, fmt.Sprint(args), rules+strings.Join(report.Unchecked, "\n"), "")
	}
}

func TestOneComponentIsCheckedInProxyMode(t *testing.T) {
	t.Parallel()
	rules, _ := findings(stock(t), "kubernetes", "--set", "etcd.mode=proxy", "-i", testdata("inventory/hosts.yaml"))
	equal(t, "findings", rules, "")
}

func TestTheShippedBinaryJudgesItsFlags(t *testing.T) {
	t.Parallel()
	w := stock(t)
	w.edit(masterDefaults, `"--allow-privileged=true"`, `"--insecure-port=0"`)
	w.edit(masterDefaults, "scheduler_feature_gates: {}", "scheduler_feature_gates: {NoSuchGate: true}")
	line := strings.Count(strings.Split(read(t, w.path(masterDefaults)), "--insecure-port")[0], "\n") + 1
	contains(t, w.fails("check"), fmt.Sprintf("main.yaml.in:%d: error [unknown-flag]", line), "--insecure-port", "NoSuchGate", "2 errors")
}

func TestTheShippedBinaryJudgesItsGates(t *testing.T) {
	t.Parallel()
	w := stock(t)
	// PodSecurity is gone, though its name is still in the binaries. SidecarContainers is stable, and not in their help.
	const gates = "{PodSecurity: true, SidecarContainers: true}"
	for _, program := range []string{"apiserver", "controllermanager", "scheduler"} {
		w.edit(masterDefaults, program+"_feature_gates: {}", program+"_feature_gates: "+gates)
	}
	const node = "components/kubernetes/ansible/roles/kube_node/"
	w.edit(node+"templates/kubelet.yaml.j2", "cgroupDriver:", "featureGates: "+gates+"\ncgroupDriver:")
	w.edit(node+"defaults/main.yaml.in", "--proxy-mode=iptables", "--feature-gates=PodSecurity=true,SidecarContainers=true")
	_, report := findings(w)
	equal(t, "unchecked", strings.Join(report.Unchecked, "\n"), "")
	equal(t, "findings", len(report.Findings), 5)
	for _, f := range report.Findings {
		contains(t, f.Message, "does not know the feature gate PodSecurity")
	}
}

func TestCheckFindsFaultsInTheStockRoles(t *testing.T) {
	t.Parallel()
	w := stock(t)
	contains(t, w.fails("check", "--set", "loadBalancer.listenPort=6443"), "error [port-clash]")
	w.edit(masterDefaults, "{{ apiserver_port }}", "{{ apiserver_port | }}")
	w.edit("components/kubernetes/ansible/roles/kube_master/templates/haproxy.cfg.j2", "defaults\n", "{% if x %}\ndefaults\n")
	contains(t, w.fails("check"), "error [template-syntax]", "2 errors")
}

func TestAFindingStopsTheBuild(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, testdata("small"))
	registry, meter := meteredRegistry(t)
	w.pushTo(registry)
	write(t, w.path("components/app/fixture.key"), read(t, inShared("other-keys/cosign.key")))
	w.build("--rpm")
	w.edit("components/app/app.spec", "\n%files", "cp fixture.key %{buildroot}/usr/share/app/\n\n%files")
	refusal := w.fails("build")
	contains(t, refusal, "components/app/fixture.key:1: [secret]")
	equal(t, "writes", meter.Writes.Load(), 0)
	write(t, w.path("caasrel.yaml"), "waive: [{rule: secret, file: '**/fixture.key', reason: only a test uses it}]\n")
	w.build()
}
