//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// variables are a role's resolved values, of whatever types the user gave them.
type variables = map[string]any

// dumpRole has Ansible write a role's variables and templates for every host, into the folder `out`.
func dumpRole(roles, role string, names []string) string {
	var pairs []string
	for _, name := range names {
		pairs = append(pairs, fmt.Sprintf("'%s': %[1]s", name))
	}
	items := []string{fmt.Sprintf(`variables.json: "text {{ {%s} | to_json }}"`, strings.Join(pairs, ", "))}
	templates, _ := filepath.Glob(filepath.Join(roles, role, "templates/*"))
	// One task writes all of a role's files, because each task costs a Python process a host.
	for _, file := range templates {
		items = append(items, fmt.Sprintf(`%s/%s: "{{ lookup('template', '%s', convert_data=False) }}"`, role, strings.TrimSuffix(filepath.Base(file), ".j2"), file))
	}
	return fmt.Sprintf(`
- hosts: all
  gather_facts: false
  roles: [hyperkube, pause, {role: %s, when: false}]
  vars:
    files: {%s}
  tasks:
    - copy: {content: "{{ files | to_json }}", dest: "{{ out }}/%[1]s-{{ inventory_hostname }}.json"}
`, role, strings.Join(items, ", "))
}

func TestRenderEqualsAnsible(t *testing.T) {
	t.Parallel()
	const extra = `{"apiserver_feature_gates": {"Zeta": true, "Alpha": false}}`
	for name, owners := range map[string]map[string]string{
		"etcd.mode=server mixed.yaml": {"kube_master": "kubernetes", "kube_node": "kubernetes", "etcd": "etcd"},
		"etcd.mode=server":            {"kube_master": "kubernetes", "kube_node": "kubernetes", "etcd": "etcd", "calico": "calico", "coredns": "coredns", "hyperkube": "hyperkube", "pause": "pause"},
		"etcd.mode=proxy":             {"kube_master": "kubernetes", "kube_node": "kubernetes", "etcd": "etcd", "calico": "calico", "coredns": "coredns"},
		"networking=flannel":          {"flannel": "flannel"},
		"networking=kube-router":      {"kube_router": "kube-router"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			mode, hosts, _ := strings.Cut(name, " ")
			inventory := testdata("inventory", cmp.Or(hosts, "hosts.yaml"))
			w := stock(t)
			roles := installedRoles(t, w, "--set", mode)
			ours, plays := map[string]map[string]string{}, ""
			for role, component := range owners {
				var names []string
				for _, host := range []string{"master-1", "master-2", "master-10", "worker-1"} {
					files := decode[map[string]string](t, w.ok("render", component, "--set", mode, "-i", inventory, "-e", extra,
						"--host", host, "--role", role, "--json", "--out", t.TempDir()))
					ours[role+"-"+host], names = files, slices.Collect(maps.Keys(decode[variables](t, files["variables.json"])))
				}
				plays += dumpRole(roles, role, names)
			}
			for i, ansible := range bothAnsibles() {
				out := t.TempDir()
				playbookWith(t, ansible, roles, inventory, plays, "-e", extra, "-e", "out="+out)
				for name, files := range ours {
					compareRendered(t, ansible+": "+name, files, decode[map[string]string](t, read(t, filepath.Join(out, name+".json"))), i > 0)
				}
			}
		})
	}
}

// compareRendered takes a number for its text if native is set: from 2.19 on, "{{ 1 + 1 }}" is 2, and not "2".
func compareRendered(t *testing.T, name string, ours, theirs map[string]string, native bool) {
	t.Helper()
	equal(t, name+": files", len(ours), len(theirs))
	for file, text := range theirs {
		if file != "variables.json" {
			equal(t, name+": "+file, ours[file], text)
			continue
		}
		got, want := decode[variables](t, ours[file]), decode[variables](t, strings.TrimPrefix(text, "text "))
		for key, value := range want {
			if native {
				got[key], value = numbersAsText(got[key]), numbersAsText(value)
			}
			if !reflect.DeepEqual(got[key], value) {
				t.Errorf("%s: %s:\n got %#v\nwant %#v", name, key, got[key], value)
			}
		}
	}
}

// numbersAsText changes decoded JSON in place.
func numbersAsText(value any) any {
	switch value := value.(type) {
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case []any:
		for i, item := range value {
			value[i] = numbersAsText(item)
		}
	case variables:
		for key, item := range value {
			value[key] = numbersAsText(item)
		}
	}
	return value
}

func TestThreeInventoriesGiveTheSameFlags(t *testing.T) {
	t.Parallel()
	w := stock(t)
	for _, inventory := range []string{"hosts.yaml", "hosts.ini", "dynamic.sh"} {
		for _, want := range wantedFlags {
			got := decode[struct {
				Params []string `json:"apiserver_params"`
			}](t, w.ok("render", "kubernetes", "--json", "-i", testdata("inventory", inventory), "--host", want.host, "--set", "etcd.mode="+want.mode))
			equal(t, inventory+" "+want.host, flagValue(got.Params, "--etcd-servers")+" "+flagValue(got.Params, "--etcd-certfile"), want.servers+" "+want.certificate)
		}
	}
}

func TestFlagsSuitEachKindOfAddress(t *testing.T) {
	t.Parallel()
	w := stock(t)
	for host, wants := range map[string][]string{
		"master-2": {
			"--etcd-servers=https://[2001:db8::12]:4111,https://192.0.2.11:4111,https://master-10:4111", "--bind-address=2001:db8::12",
			"--listen-peer-urls=https://[2001:db8::12]:2380", "master-2=https://[2001:db8::12]:2380", "--listen-addr=[2001:db8::12]:2379",
			"--node-ip=2001:db8::12", "server master-2 [2001:db8::12]:6443", "bind :::8443 v4v6",
		},
		"master-10": {
			"--advertise-address=0.0.0.0", "--bind-address=0.0.0.0", "--node-ip=0.0.0.0", "--listen-client-urls=https://0.0.0.0:4111",
			"--listen-peer-urls=https://0.0.0.0:2380", "--advertise-client-urls=https://master-10:4111", "--listen-addr=master-10:2379",
		},
	} {
		site := []string{"-i", testdata("inventory/mixed.yaml"), "--host", host, "--no-digests", "--json", "--out", t.TempDir()}
		contains(t, w.ok(append([]string{"render", "kubernetes", "etcd"}, site...)...)+
			w.ok(append([]string{"render", "kubernetes", "--role", "kube_node"}, site...)...), wants...)
	}
	w.ok("check", "-i", testdata("inventory/mixed.yaml"))
}
