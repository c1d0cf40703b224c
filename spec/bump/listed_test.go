package bump

import (
	"strings"
	"testing"
)

func TestNewestOfAKind(t *testing.T) {
	for _, c := range []struct{ current, wanted, newer, want string }{
		{"1.2.3", "patch", "1.2.5 1.2.15 1.3.0", "1.2.15"},
		{"1.2.3", "Minor", "1.2.5 1.3.0 1.4.2 2.0.0", "1.4.2"},
		{"1.2.3", "major", "1.3.0 2.0.0 3.1.0", "3.1.0"},
		{"1.2.3", "patch", "1.3.0", ""},
		{"1.2.3", "minor", "1.2.4 2.0.0", ""},
		{"1.3.0-rc.1", "minor", "1.3.0", "1.3.0"},
	} {
		if got := Newest(c.current, c.wanted, strings.Fields(c.newer)); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
