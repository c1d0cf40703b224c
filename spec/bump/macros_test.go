package bump

import (
	"strings"
	"testing"
)

func TestMacrosOfTheConfiguration(t *testing.T) {
	const config = "# Was 4 in 1.0.\nmacros:\n  dist: .el4\n  same: 4\n  v: \"1.0\" # Not 1.0.1.\n  r: 4 # 4 builds\n"
	const other = "Name: b\nVersion: 3\nRelease: %{r}\n%changelog\n"
	for _, c := range []struct {
		name, release, upstream string
		shared                  bool
		edits                   []string
	}{
		{"the release", "%{r}", "", false, []string{"r: 4", "r: 5"}},
		{"the version", "%{r}", "minor", false, []string{`"1.0"`, `"1.1"`, "r: 4", "r: 1"}},
		{"a shared release", "%{r}", "", true, []string{"r: 4", "r: 5"}},
		{"a shared release does not start again", "%{r}", "minor", true, []string{`"1.0"`, `"1.1"`}},
	} {
		before := files{"caasrel.yaml": config, "a.spec": specText("a", "%{v}", c.release)}
		if c.shared {
			before["b.spec"] = other
		}
		got, err := run(t, before, c.upstream, Request{})
		if want := strings.NewReplacer(c.edits...).Replace(config); got["caasrel.yaml"] != want || got["a.spec"] != "" {
			t.Errorf("%s: got %q, %v, want %q", c.name, got, err, want)
		}
		if follows := strings.Contains(got["b.spec"], "3-5\n- Rebuild: uses %%{r}"); follows != (c.shared && c.upstream == "") {
			t.Errorf("%s: the other spec is %q", c.name, got["b.spec"])
		}
	}
}

func TestTheSpecIsEditedBeforeTheConfiguration(t *testing.T) {
	got, err := run(t, files{"caasrel.yaml": "macros: {r: 4}\n", "a.spec": specText("a", "1", "%{r}.7")}, "", Request{})
	if len(got) != 1 || got["a.spec"] != specText("a", "1", "%{r}.8") {
		t.Errorf("got %q, %v", got, err)
	}
}
