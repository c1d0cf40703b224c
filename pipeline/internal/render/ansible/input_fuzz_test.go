package ansible

import (
	"strings"
	"testing"

	"github.com/caasrel/caasrel/internal/problem"
)

func FuzzExtra(f *testing.F) {
	for _, seed := range []string{`a=1 b="c d" e={{ f | g }} h='\n'`, `{"a": [1e3, null, {"b": "\u00e9"}]}`, "{a: !unsafe '{{', b: &x [0755], c: *x}", "[1]", "a='"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, arg string) {
		if strings.HasPrefix(arg, "@") {
			t.Skip("names a file")
		}
		if _, err := ParseExtra([]string{arg}, noVault(t)); err != nil && problem.HintOf(err) == "" {
			t.Errorf("%q: no hint for %v", arg, err)
		}
	})
}

func FuzzYAMLInventory(f *testing.F) {
	f.Add("all:\n  vars: {a: 1}\n  children:\n    web:\n      hosts:\n        w[01:03]:22: {b: 2}\n")
	f.Add(`{"web": {"hosts": {"w[a:c]": null}, "children": {"web": {}}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := ParseInventory(File{"hosts.yaml", text}); err != nil && (problem.HintOf(err) == "" || !strings.HasPrefix(err.Error(), "hosts.yaml")) {
			t.Errorf("%q: no position or no hint for %v", text, err)
		}
	})
}
