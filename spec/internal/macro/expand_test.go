package macro

import (
	"strings"
	"testing"

	"github.com/caasrel/caasrel/internal/problem"
)

// The results are those of `rpm --eval` 4.18; "error" is where it fails.
var rpmResults = []struct{ text, want string }{
	{"%%a %{nope} %nope 100%", "%a %{nope} %nope 100%"},
	{"%define aa 1\n%aa %{aa}x %{?aa} %{?aa:y}%{!?aa:n}%{?bb:y}%{!?bb:n}", "1 1x 1 yn"},
	{"%define aa 1\n%define bb %aa\n%global cc %aa\n%define aa 2\n%bb %cc", "2 1"},
	{"%define aa 1\n%define aa 2\n%undefine aa\n%aa", "\n1"},
	{"%define ff(ab:) %0|%#|%*|%**|%1|%{-a}|%{-b*}|%{!-a:no}\n%ff -b x one two", "ff|2|one two|-b x one two|one||x|no"},
	{"%define ff() %#:%1\n%ff %{quote:a b} c\n%{ff:a b}", "2:a b\n1:a b"},
	{"%define ff() %{define in 1}%in\n%ff\n%{?in}.", "1\n."},
	{"%{expand:%%{?nil}x}%dnl gone\ny", "xy"},
	{"%{basename:/a/b.c} %{dirname:/a/b.c} %{suffix:b.tar.gz} %{shrink: a   b }", "b.c /a gz a b"},
	{"%{url2path:https://example.com/a/b} %{shescape:it's} %{shescape:a}", "/a/b 'it'\\''s' 'a'"},
	{"%{defined nil}%{undefined nil}%{defined nope}", "100"},
	{"%bcond_without aa\n%bcond_with bb\n%{with aa}%{with bb}%{without bb}", "\n\n101"},
	{"%{_bindir} %{_sysconfdir} %{_datadir}", "/usr/bin /etc /usr/share"},
	{"%[1 + 2 * 3] %[(1 + 2) * 3] %[7 / 2] %[-2 - -3] %[010]", "7 9 3 1 10"},
	{"%[1 || 0 && 0] %[2 && 3] %[0 || 4] %[!0] %[!\"\"]", "0 3 4 1 1"},
	{"%[\"a\" + \"b\"] %[\"10\" < \"9\"] %[v\"1.10\" > v\"1.9\"] %[v\"1~rc1\" < v\"1\"]", "ab 1 1 1"},
	{"%[0 ? \"a\" : \"b\"] %[0%{?nope} >= 0] %{expr:1 != 2}", "b 1 1"},
	{"%[0 && %{error:no}] %[1 || 1 / 0]", "0 1"},
	{"%[1 / 0]", "error"},
	{"%[1 + \"a\"]", "error"},
	{"%[word]", "error"},
	{"%[(1]", "error"},
	{"%{open", "error"},
	{"%define aa %aa\n%aa", "error"},
	{"%define aa\n", "error"},
	{"%define ff(a) x\n%ff -z", "error"},
	{"%{error:stop}", "error"},
}

func TestExpandAgreesWithRPM(t *testing.T) {
	for _, c := range rpmResults {
		got, _, err := New(Host{}).Expand(c.text, Site{})
		if err != nil {
			got = "error"
		}
		if got != c.want {
			t.Errorf("%q = %q (%v), want %q", c.text, got, err, c.want)
		}
	}
}

func TestOnlyUsedUnsupportedResultsTaint(t *testing.T) {
	for text, want := range map[string]bool{"%(date)": true, "%{lua:print(1)}": true, "%global aa %(date)\nx": false, "%global aa %(date)\n%aa": true} {
		if _, trace, err := New(Host{}).Expand(text, Site{}); err != nil || (trace.Unsupported != "") != want {
			t.Errorf("%q: unsupported %q, error %v", text, trace.Unsupported, err)
		}
	}
}

func FuzzExpand(f *testing.F) {
	for _, c := range rpmResults {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, _, err := New(Host{}).Expand(text, Site{}); err != nil && problem.HintOf(err) == "" {
			t.Errorf("no hint: %v", err)
		}
		got, _, err := New(Host{}).Expand(strings.ReplaceAll(text, "%", "%%"), Site{})
		if err != nil || got != text && !strings.Contains(text, quoteMark) {
			t.Errorf("escaped text became %q, %v", got, err)
		}
	})
}
