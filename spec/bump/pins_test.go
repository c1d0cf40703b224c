package bump

import (
	"fmt"
	"strings"
	"testing"
)

func TestPinMatches(t *testing.T) {
	const a, b, pinned = "components/a/a.spec", "components/b/b.spec", "components/b/vars"
	const others = " myapp:v9.9.9 my-app:v9.9.9 my_app:v9.9.9 app:v1.2.3k"
	for _, c := range []struct{ match, text, upstream, want, refusal string }{
		{"app:v{version}", "r/app:v1.2.3" + others, "minor", "r/app:v1.3.0" + others, ""},
		{"app:v{version}", "app:v1.2.3-alpine app:v1.2.3-prebuilt app:v1.2.3-0", "minor", "app:v1.3.0-alpine app:v1.3.0-prebuilt app:v1.3.0-0", ""},
		{"v{version}", "app-v1.2.3_amd64 dev9.9", "minor", "app-v1.3.0_amd64 dev9.9", ""},
		{"{version}/bin", "v1.2.3/bin 9.9/binary", "minor", "v1.3.0/bin 9.9/binary", ""},
		{"app:v{version}", "app:v1.2.3-3", "minor", "", "vars:1: the pin \"app:v{version}\" leaves out the -3"},
		{"app:v{version}-3", "app:v1.2.3-3", "minor", "app:v1.3.0-3", ""},
		{"app:v{version}-{release}", "app:v1.2.3-3", "minor", "app:v1.3.0-1", ""},
		{"app-{version}-{release}", "app-1.2.3-3.noarch.rpm", "", "app-1.2.3-4.noarch.rpm", ""},
		{"app:{tag}", `"app:1.2.3-3"`, "1.3.0-rc.1", `"app:1.3.0-rc.1-1"`, ""},
		{"app:{tag}", "app:1.2.3-3", "", "app:1.2.3-4", ""},
		{"app:{tag}", "app:1.2.3-30", "", "", "vars:1: pins a at tag 1.2.3-30, but it is at 1.2.3-3"},
		{"app:{version}-{release}", "app:1.2.3-2", "", "", "vars:1: pins a at release 2, but it is at 3"},
	} {
		got, err := run(t, files{
			a: specText("a", "1.2.3", "3"), b: specText("b", "9", "1"), pinned: c.text,
			"components/a/component.yaml": "pins: [{file: ../b/vars, match: '" + c.match + "'}]",
		}, c.upstream, Request{})
		if got[pinned] != c.want || !strings.Contains(fmt.Sprint(err), c.refusal) || c.refusal == "" && got[b] != specText("b", "9", "2") {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
