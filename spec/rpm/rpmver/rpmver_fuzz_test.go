package rpmver

import "testing"

func FuzzOrder(f *testing.F) {
	f.Add("1:1.0~rc1-1.el9", "1.0^git2-01", "1.00a")
	f.Add(":-", "0:", "é~")
	f.Fuzz(func(t *testing.T, x, y, z string) {
		a := Parse(x)
		b := Parse(y)
		c := Parse(z)
		if a.Compare(Parse(x)) != 0 || a.Compare(b) != -b.Compare(a) || a.Compare(b) <= 0 && b.Compare(c) <= 0 && a.Compare(c) > 0 {
			t.Errorf("%q, %q and %q have no order", x, y, z)
		}
	})
}
