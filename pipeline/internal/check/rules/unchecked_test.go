package rules

import (
	"strings"
	"testing"
)

func TestUncheckedIsSummedUpByCause(t *testing.T) {
	report := Report{Unchecked: []string{
		"the inventory has no host in masters",
		"unknown-flag: kubelet could not be asked for its flags: it is for arm64",
		"/w/a.yaml:3: feature-gate: kube-proxy could not be asked about the feature gate A: it is for arm64",
		"unknown-flag: etcd could not be asked for its flags: it timed out",
		"/w/a.yaml: not known until deploy time: a, b",
		"/w/b.yaml:7: address-range: --cluster-cidr is known only at deploy time",
		"/w/c.yaml: not known until deploy time: c",
		"/w/my roles/d.j2:1: no filter named $1",
		"e.j2:9: no filter named $1",
	}}
	want := `not checked: 3 places with values that are known only at deploy time
not checked: 2 questions to programs that could not be asked (it is for arm64)
not checked: 2 places: no filter named $1
not checked: the inventory has no host in masters
not checked: unknown-flag: etcd could not be asked for its flags: it timed out
Pass --list-unchecked to see all 9.`
	if got := strings.Join(report.UncheckedText(false), "\n"); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	if got := report.UncheckedText(true); len(got) != len(report.Unchecked) {
		t.Errorf("the list: %q", got)
	}
}
