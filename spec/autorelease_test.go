package spec

import "testing"

func TestAutorelease(t *testing.T) {
	const processed = "%define autorelease(e:s:pb:n) %{?-p:0.}%{lua:\n    release_number = 4;\n" +
		"    base_release_number = tonumber(rpm.expand(\"%{?-b*}%{!?-b:1}\"));\n" +
		"    print(release_number + base_release_number - 1);\n}%{!?-n:%{?dist}}\n"
	for _, c := range []struct{ before, release, want string }{
		{"", "%autorelease", "1.el9"},
		{"", "%autorelease -p", "0.1.el9"},
		{"", "%autorelease -b 30", "30.el9"},
		{"", "%autorelease -n", "1"},
		{"", "%autorelease -s 2026git3 -p -e rc1 -b2", "0.2.rc1.2026git3.el9"},
		{"", "%{autorelease -n}.7", "1.7"},
		{"", "%{?autorelease}%{!?autorelease:5}", "5"},
		{"%global autorelease 8\n", "%autorelease", "8"},
		{processed, "%autorelease", "4.el9"},
		{processed, "%autorelease -p -b 10", "0.13.el9"},
	} {
		s, err := parseText("%global dist .el9\n" + c.before + "Name: a\nVersion: 1\nRelease: " + c.release + "\n")
		if err != nil {
			t.Fatalf("%s: %v", c.release, err)
		}
		if got := s.Main().Tag("release"); got != c.want || s.Unsupported != nil {
			t.Errorf("%s: got %s, %v, want %s", c.release, got, s.Unsupported, c.want)
		}
	}
}
