package bump

import (
	"strings"
	"testing"
)

func TestHotfixAndChosenRelease(t *testing.T) {
	hotfix := Request{Hotfix: true}
	set := func(release string) Request { return Request{Targets: []Target{{Release: release}}} }
	for _, c := range []struct {
		from, to string
		req      Request
	}{
		{"4", "4.1", hotfix},
		{"4.1", "4.2", hotfix},
		{"4.9", "4.10", hotfix},
		{"0.3.rc1", "0.3.1.rc1", hotfix},
		{"1.20240101git3fa9", "1.1.20240101git3fa9", Request{Targets: []Target{{Release: "1.1.20240101git3fa9"}}, Force: true}},
		{"4.2", "5", Request{}},
		{"0.3.1.rc1", "0.4.rc1", Request{}},
		{"4", "17", set("17")},
		{"4.2", "4.7", set("4.7")},
		{"4.%{name}", "9.%{name}", set("9.a")},
	} {
		after, err := run(t, files{"a.spec": specText("a", "1.4", c.from)}, "", c.req)
		if err != nil || after["a.spec"] != specText("a", "1.4", c.to) {
			t.Errorf("%s should become %s: %q, %v", c.from, c.to, after["a.spec"], err)
		}
	}
	for release, want := range map[string]string{"3": "does not take as newer", "4": "already", "5-1": "is no release", "%{x}": "is no release"} {
		if _, err := run(t, files{"a.spec": specText("a", "1.4", "4")}, "", set(release)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("release %s: %v, want %q", release, err, want)
		}
	}
}
