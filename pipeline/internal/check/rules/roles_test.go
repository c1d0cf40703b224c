package rules

import (
	"maps"
	"slices"
	"testing"

	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

// role maps a role's files to their text.
type role map[string]string

const (
	defaults = "defaults/main.yml"
	tasks    = "tasks/main.yml"
)

type roleCases map[string]struct {
	files role
	want  []string
}

// run checks each role as a build does. Images are left out.
func (cases roleCases) run(t *testing.T) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			var files []*deploy.File
			for _, name := range slices.Sorted(maps.Keys(c.files)) {
				files = append(files, &deploy.File{Name: "/roles/r/" + name, Path: "/roles/r/" + name, Source: c.files[name], Text: c.files[name]})
			}
			tree, err := deploy.NewTree(files)
			if err != nil {
				t.Fatal(err)
			}
			view, err := tree.Observe(deploy.Site{}, files, false)
			if err != nil {
				t.Fatal(err)
			}
			found := Run(t.Context(), Subject{View: view, Kubernetes: "1.34.3"}).Findings
			expect(t, slices.DeleteFunc(found, func(f Finding) bool { return f.Rule == "unpinned-image" }), c.want...)
		})
	}
}

func pod(container string) role {
	return role{"templates/pod.yml": "apiVersion: v1\nkind: Pod\nspec:\n  containers:\n  - {" + container + "}\n"}
}

func TestFlagsInEveryStyle(t *testing.T) {
	const (
		words = "--etcd-cafile=ca --etcd-servers=http://localhost:1"
		items = "--etcd-cafile=ca, '--etcd-servers=http://localhost:1'"
		parts = "tls: [--etcd-cafile=ca]\nurls: ['--etcd-servers=https://localhost:1']\n"
		etcd  = "command: [etcd, '--listen-client-urls=https://0.0.0.0:1'"
		peers = "command: [etcd, --name=a, --peer-auto-tls, '--listen-peer-urls=https://0.0.0.0:2', "
	)
	plain := []string{"error etcd-tls: --etcd-servers uses http://"}
	bare := []string{"no TLS flag"}
	roleCases{
		"joined parts":      {role{defaults: parts + "apiserver_params: '{{ tls + urls }}'"}, nil},
		"parts alone":       {role{defaults: parts}, nil},
		"a part left out":   {role{defaults: "urls: ['--etcd-servers=https://localhost:1']\n\napiserver_params: '{{ urls }}'"}, []string{"1 error etcd-tls"}},
		"TLS joined later":  {role{defaults: "tls: [--etcd-cafile=ca]\napiserver_params: ['--etcd-servers=https://localhost:1']"}, nil},
		"string":            {role{defaults: "apiserver_params: " + words}, plain},
		"mapping":           {role{defaults: "apiserver_params: {etcd-cafile: ca, etcd-servers: 'http://localhost:1'}"}, plain},
		"nested":            {role{defaults: "kube: {apiserver_params: [" + items + "]}"}, plain},
		"shell":             {pod("command: [/bin/sh, -ec, 'umask 77; exec /bin/kube-apiserver " + words + " 2>&1']"), plain},
		"shell variable":    {pod("command: [sh, -c, 'kube-apiserver $TLS --etcd-servers=https://localhost:1']"), nil},
		"only an argument":  {pod("command: [sh, -c, 'echo kube-apiserver " + words + "']"), nil},
		"entry point":       {pod("image: 'host:1/kube-apiserver:v1', args: [" + items + "]"), plain},
		"other entry point": {pod("image: metrics, args: [" + items + "]"), nil},
		"hyperkube":         {pod("command: [/hyperkube, apiserver, " + items + "]"), plain},
		"go-runner":         {pod("command: [/go-runner, --log-file=/x, /bin/kube-apiserver, " + items + "]"), plain},
		"unit": {role{"templates/a.service.j2": "[Service]\nExecStart=/bin/kube-apiserver \\\n# why\n --etcd-cafile=ca \\\n --etcd-servers=http://localhost:1\n"},
			[]string{"5 error etcd-tls"}},
		"unit with a file":   {role{"files/a.service": "[Service]\nEnvironmentFile=/e\nExecStart=/bin/etcd --listen-client-urls=https://a:1\n"}, nil},
		"no environment":     {pod(etcd + "]"), bare},
		"environment":        {pod(etcd + "], env: [{name: ETCD_CERT_FILE, value: c}]"), nil},
		"hidden environment": {pod(etcd + "], envFrom: [{secretRef: {name: s}}]"), nil},
		"environment only":   {pod("command: [etcd], env: [{name: ETCD_LISTEN_PEER_URLS, value: 'https://a:2'}]"), bare},
		"advertised":         {pod(etcd + ", --cert-file=c, '--advertise-client-urls=http://a:1']"), []string{"--advertise-client-urls uses http:// on port 1"}},
		"behind a proxy":     {pod(etcd + ", --cert-file=c, '--advertise-client-urls=http://a:80']"), nil},
		"own peer URL":       {pod(peers + "'--initial-cluster=a=http://a:2,b=https://b:2']"), []string{"--initial-cluster uses http://"}},
		"another's peer URL": {pod(peers + "'--initial-cluster=a=https://a:2,b=http://b:2']"), nil},
	}.run(t)
}

func TestTemplateSyntax(t *testing.T) {
	const helm, render = "{{ .Values.a }}", "- template: {src: a.j2, dest: /a}\n"
	roleCases{
		"used variable":     {role{defaults: "x: 1\na: ['{{ b | }}']", "templates/t.j2": "{{ a }}"}, []string{"2 error template-syntax"}},
		"unused variable":   {role{defaults: "a: '{{ b | }}'"}, []string{"warning template-syntax"}},
		"unsafe variable":   {role{defaults: "a: !unsafe '" + helm + "'"}, nil},
		"rendered":          {role{tasks: render, "templates/a.j2": "\n{% if x %}\n"}, []string{"2 error template-syntax"}},
		"rendered in loop":  {role{tasks: "- ansible.builtin.template: src={{ item }}.j2 dest=/a", "templates/a.j2": helm}, []string{"error template-syntax"}},
		"no task":           {role{"templates/a.j2": helm}, []string{"warning template-syntax"}},
		"beyond our parser": {role{tasks: render, "templates/a.j2": "{% extends 'b' %}{% call m() %}{% endcall %}"}, nil},
		"task's delimiters": {role{tasks: "- template: {src: a.j2, variable_start_string: '<<'}", "templates/a.j2": helm}, nil},
		"charts":            {role{tasks: "- template: {src: '{{ item }}'}", "files/c/templates/a.yaml": helm, "templates/b.yaml": helm}, nil},
	}.run(t)
}

// e2e/porting_test.go has the kinds, as both versions of Ansible judge them.
func TestUnportedTemplates(t *testing.T) {
	roleCases{
		"variable":            {role{defaults: "a: 1\nb: '[{{ a }}]'"}, []string{"2 warning ansible-2.19: b is text that only Ansible before 2.19 turns into a list"}},
		"handler":             {role{"handlers/main.yml": "- block:\n  - debug:\n    when:\n    - a\n    - b.rc"}, []string{"5 warning ansible-2.19: a condition of `when`"}},
		"default":             {role{defaults: "a: text", tasks: "- when: a"}, []string{"1 warning ansible-2.19"}},
		"set by another file": {role{defaults: "a: text", "vars/other.yml": "a: true", tasks: "- when: a"}, nil},
		"guarded by a block":  {role{defaults: "a:", tasks: "- when: a is not none\n  block: [{when: a}]"}, nil},
		"only copied":         {role{"files/play.yml": "- hosts: all\n  tasks: [{when: 1}]"}, nil},
	}.run(t)
}

func TestRemovedAPIsInEveryForm(t *testing.T) {
	const object = "{kind: DaemonSet, apiVersion: extensions/v1beta1}"
	gone := []string{"error removed-api"}
	roleCases{
		"one line":         {role{"files/a.json": `{"kind":"DaemonSet","apiVersion":"extensions/v1beta1"}`}, gone},
		"indented":         {role{"files/a.yml": "---\n# a\n  kind: CronJob\n  apiVersion: batch/v2alpha1\n"}, gone},
		"only a reference": {role{"files/a.yml": "target:\n  kind: CronJob\n  apiVersion: batch/v2alpha1\n"}, nil},
		"configuration":    {role{"files/a.yml": "apiVersion: audit.k8s.io/v1beta1\nkind: Policy\n"}, []string{"removed in Kubernetes 1.24"}},
		"task":             {role{tasks: "- block:\n  - kubernetes.core.k8s:\n      definition: " + object}, []string{"3 error removed-api"}},
		"task's text":      {role{tasks: "- k8s:\n    definition: |\n      " + object}, []string{"3 error removed-api"}},
		"conditional task": {role{tasks: "- when: old\n  k8s: {definition: " + object + "}"}, []string{"warning removed-api"}},
		"removing task":    {role{tasks: "- k8s: {state: absent, definition: " + object + "}"}, nil},
	}.run(t)
}

func TestAddresses(t *testing.T) {
	balanced := func(bind, when string) role {
		return role{
			defaults: "apiserver_params: [--bind-address=192.0.2.1, --secure-port=6443]", "templates/haproxy.cfg.j2": "listen a\n  bind " + bind,
			tasks: "- template: {src: haproxy.cfg.j2}\n  " + when,
		}
	}
	roleCases{
		"same port":     {balanced(":6443", ""), []string{"2 error port-clash"}},
		"optional":      {balanced("*:6443", "when: wanted"), []string{"warning port-clash"}},
		"other port":    {balanced(":8443", ""), nil},
		"other address": {balanced("192.0.2.2:6443", ""), nil},
		"name":          {role{defaults: "apiserver_params: [--bind-address=localhost]"}, []string{"warning bad-address"}},
		"not known yet": {role{defaults: "apiserver_params: ['--bind-address=$(IP)', '--advertise-address={{ inventory_hostname }}']"}, nil},
	}.run(t)
	v := deploy.View{Commands: []deploy.Command{command("kube-apiserver", "a", "--advertise-address=a --bind-address=::")}}
	expect(t, Run(t.Context(), Subject{View: v}).Findings, `error bad-address: --advertise-address is "a"`)
}

func TestMastersOnOneAddress(t *testing.T) {
	v := deploy.View{
		Masters:  []deploy.Master{{Name: "a", Address: "192.0.2.1"}, {Name: "b", Address: "192.0.2.1"}},
		Commands: []deploy.Command{command("kube-apiserver", "a", "--etcd-servers=http://192.0.2.1:1,http://192.0.2.1:1")},
	}
	expect(t, Run(t.Context(), Subject{View: v}).Findings, "a and b have the same address, 192.0.2.1")
}

func TestPlaceholderWithDoubleUnderscores(t *testing.T) {
	roleCases{"pillar": {pod("a: __PILLAR__DNS__SERVER__"), []string{"placeholder: __PILLAR__DNS__SERVER__ is"}}}.run(t)
}
