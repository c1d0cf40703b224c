package releases

import (
	"strings"
	"testing"
)

func TestNamesBefore(t *testing.T) {
	for _, c := range []struct{ name, released, line, hotfixes string }{
		{"2027.10", "2027.2 2027.9 2027.11", "2027.9 2027.2", ""},
		{"2027.2", "2027.1 2027.1.1 2027.1.2", "2027.1", "2027.1.2 2027.1.1"},
		{"2027.3", "2027.1 2027.1.1 2027.2", "2027.2 2027.1", ""},
		{"2027.1.2", "2027.1 2027.1.1 2027.2", "2027.1.1 2027.1", ""},
		{"2027.1-fix1", "2027.1 2027.2", "2027.1", ""},
		{"v1.2.2", "v1.2.0 v1.2.1 v1.3.0", "v1.2.1 v1.2.0", ""},
		{"2027.2", "2027.1 2027.2-rc1 2027.2-RC2", "2027.2-RC2 2027.2-rc1 2027.1", ""},
		{"2027.2-rc1", "2027.1 2027.2", "2027.1", ""},
		{"edge-3", "core-2 edge-1 2027.1 edge", "edge-1 edge", ""},
		{"2027.1", "2027.2 r1", "", ""},
	} {
		line, hotfixes := namesBefore(c.name, strings.Fields(c.released))
		if strings.Join(line, " ") != c.line || strings.Join(hotfixes, " ") != c.hotfixes {
			t.Errorf("before %s among %s: got %q and the hotfixes %q", c.name, c.released, line, hotfixes)
		}
	}
}

func TestNameOfTag(t *testing.T) {
	for _, name := range []string{"2027.1", "1.2+site3", "a_b", "build-0123456789ab"} {
		if got := nameOfTag(releaseTag(name)); got != name {
			t.Errorf("got %s, want %s", got, name)
		}
	}
}
