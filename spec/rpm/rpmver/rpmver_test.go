package rpmver

import (
	"cmp"
	"strings"
	"testing"
)

func TestOrder(t *testing.T) {
	rising := strings.Fields(`1~~ 1~rc1 1~rc2 1 1^git1 1a 1.0-0.3.rc1 1.0-1 1.0-1.el9 1.0-9 1.0-10 1.9 1.10 99999999999999999999998 99999999999999999999999 1:0.1 10:0`)
	for i, a := range rising {
		if got := Parse(a).String(); got != a {
			t.Errorf("%s prints as %s", a, got)
		}
		for j, b := range rising {
			if got := Parse(a).Compare(Parse(b)); got != cmp.Compare(i, j) {
				t.Errorf("%s against %s = %d", a, b, got)
			}
		}
	}
	for a, b := range map[string]string{"1.01": "1.1", "1_0": "1.0", "0:1": "1", "1a": "1.a"} {
		if Parse(a).Compare(Parse(b)) != 0 {
			t.Errorf("%s differs from %s", a, b)
		}
	}
}
