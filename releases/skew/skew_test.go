package skew

import (
	"strings"
	"testing"
)

func expect(t *testing.T, faults []Fault, want string) {
	t.Helper()
	if want == "" && len(faults) == 0 {
		return
	}
	if want == "" || len(faults) != 1 || !strings.Contains(faults[0].Message, want) {
		t.Errorf("got %+v, want %q", faults, want)
	}
}

func TestStep(t *testing.T) {
	for _, c := range []struct{ name, from, to, want string }{
		{"kubernetes", "1.33.4", "1.34.3", ""},
		{"kubernetes", "1.34.3", "1.34.1", ""},
		{"kubernetes", "1.9.3", "1.10.0", ""},
		{"kubernetes", "1:1.33.4-2", "1:1.35.0~rc.1-1", "skips"},
		{"kubernetes", "1.34.3", "1.33.4", "downgrade"},
		{"etcd", "3.4.16", "3.6.5", "skips"},
		{"etcd", "3.5.0", "3.4.16", "downgrade"},
		{"etcd", "3.4.16", "3.5.0", ""},
		{"etcd", "3.5.9", "3.5.10", ""},
		{"etcd", "3.5.25-3", "3.6.5-1", "below 3.5.26"},
		{"etcd", "3.5.26-1", "3.6.5-1", ""},
		{"etcd", "3.6.10", "3.7.1", "below 3.6.11"},
		{"etcd", "3.6.11", "3.7.1", ""},
		{"coredns", "1.8.4", "1.12.0", ""},
	} {
		expect(t, Step(c.name, c.from, c.to), c.want)
	}
}

func TestRanges(t *testing.T) {
	release := func(text string) []Component {
		return []Component{{Name: "roles", Defaults: map[string]string{"a.yaml": text, "b.yaml": text}}}
	}
	old := release("cluster_pod_cidr: 10.244.0.0/16\ncluster_service_cidr: fd00::/108")
	for text, want := range map[string]string{
		"cluster_service_cidr: FD00:0::/108":                "",
		"cluster_service_cidr: fd00::/108,10.96.0.0/12":     "",
		"cluster_service_cidr: 10.96.0.0/12,fd00::/108":     "service range changes",
		"cluster_pod_cidr: 10.244.0.0/15":                   "from 10.244.0.0/16 to 10.244.0.0/15",
		"p: [--cluster-cidr=10.1.0.0/16]":                   "to 10.1.0.0/16",
		"n: 10.2.0.0/16\np: '--cluster-cidr {{ n }} --v=2'": "to 10.2.0.0/16",
	} {
		faults, _ := Judge(old, release(text))
		expect(t, faults, want)
	}
	if _, unchecked := Judge(old, release("p: ['--cluster-cidr={{ site }}']")); len(unchecked) != 2 {
		t.Errorf("unchecked: %q", unchecked)
	}
}
