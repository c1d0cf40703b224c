package bump

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/caasrel/caasrel/spec"
)

func TestOnlyCountersAreEdited(t *testing.T) {
	const head = "%global commit 7be2\n%global date 20250607\n%global level 2\nName: a\nVersion: 1\n"
	const source = "\nSource0: https://example.com/a-p%{level}.tgz"
	for _, c := range []struct{ from, upstream, want string }{
		{"git%{commit}.2", "", "git%{commit}.3"}, {"%{commit}", "", "%{commit}.1"},
		{"el7.3", "", "el7.4"}, {"el7.3", "2", "el7.1"}, {"lp152.4.1", "", "lp152.5.1"}, {"150400.3.1", "", "150400.4.1"},
		{"20250607git3", "", "20250607git3.1"}, {"20250607git3.1", "", "20250607git3.2"}, {"0.20250607", "", "0.20250607.1"},
		{"%{date}git%{commit}", "2", "%{date}git%{commit}"}, {"%{date}", "2", "%{date}"}, {"%{date}.4", "2", "%{date}.1"},
		{"0.rc%{level}.5", "", "0.rc%{level}.6"}, {"0.rc2", "", "0.rc2.1"}, {"0.3.rc1", "2", "1"},
		{"0", "", "1"}, {"3jpp", "", "4jpp"}, {"999999", "", "1000000"}, {"%[2 * 3]", "", "%[3 * 3]"},
		{"%{level}.4" + source, "", "%{level}.5" + source}, {"%{level}.4" + source, "2", "%{level}.1" + source},
		{"%{level}" + source, "", "%{level}.1" + source},
		{"4\nSource0: a-%{release}.tgz", "", "5\nSource0: a-%{release}.tgz"},
	} {
		want := head + "Release: " + c.want + "\n"
		if c.upstream != "" {
			want = strings.Replace(want, "Version: 1", "Version: "+c.upstream, 1)
		}
		if got, err := run(t, files{"a.spec": head + "Release: " + c.from + "\n"}, c.upstream, Request{}); got["a.spec"] != want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
	_, err := run(t, files{"a.spec": head + "Release: 4\nSource0: https://example.com/a-%{release}.tgz\n"}, "", Request{})
	if !strings.Contains(fmt.Sprint(err), "a.spec:6: the release 4 cannot rise without changing the sources") {
		t.Errorf("a source named for the release: %v", err)
	}
}

func TestSubpackagesRiseToo(t *testing.T) {
	text := func(version, release, own string) string {
		return specText("a", version, release) + "%package x\n" + own + "\n%files x\n"
	}
	for _, c := range []struct{ from, upstream, want string }{
		{text("1", "7", "Version: 4"), "2", text("2", "8", "Version: 4")},
		{text("1", "1", "Version: 4"), "2", text("2", "2", "Version: 4")},
		{text("1", "7", "Release: 3"), "2", text("2", "1", "Release: 3")},
		{text("1", "7", "Release: 7"), "", text("1", "8", "Release: 8")},
		{text("1", "7", "Version: 4\nRelease: 3"), "2", text("2", "1", "Version: 4\nRelease: 4")},
		{text("1", "7", "Version: 4\nRelease: 2.%{release}"), "2", text("2", "8", "Version: 4\nRelease: 2.%{release}")},
	} {
		if got, err := run(t, files{"a.spec": c.from}, c.upstream, Request{}); got["a.spec"] != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestPrereleaseInItsOwnMacro(t *testing.T) {
	const text = "%%global ver %s\n%%global pre %s\nName: a\nVersion: %%{ver}%%{?pre:~%s%%{pre}}\nRelease: 1\n"
	for _, c := range []struct{ word, from, wish, ver, pre string }{
		{"", "rc1", "1.9.0-rc2", "1.9.0", "rc2"}, {"", "rc1", "2.0-beta.1", "2.0", "beta.1"}, {"rc", "1", "1.9.0-rc2", "1.9.0", "2"},
	} {
		got, err := run(t, files{"a.spec": fmt.Sprintf(text, "1.9.0", c.from, c.word)}, c.wish, Request{})
		if got["a.spec"] != fmt.Sprintf(text, c.ver, c.pre, c.word) {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestNewEntryIsNeverOlderThanTheTop(t *testing.T) {
	now := time.Date(2026, 2, 3, 15, 0, 0, 0, time.UTC)
	for top, want := range map[string]string{
		"Tue Feb 03 2026": "Tue Feb 03 2026", "Wed Feb 04 2026": "Wed Feb 04 2026",
		"Tue Feb 03 09:00:00 UTC 2026": "Tue Feb 03 2026", "Mon Feb 02 23:00:00 EST 2026": "Tue Feb 03 2026",
		"Tue Feb 03 13:00:00 UTC 2026": "Tue Feb 03 15:00:00 UTC 2026",
		"Tue Feb 03 23:30:00 UTC 2026": "Tue Feb 03 23:30:00 UTC 2026",
		"Tue Feb 03 11:00:00 EST 2026": "Tue Feb 03 11:00:00 EST 2026",
	} {
		s, err := spec.Parse("a.spec", spec.Options{Overlay: map[string][]byte{"a.spec": []byte(specText("a", "1", "1") + "%changelog\n* " + top + " Team\n- x\n")}})
		if err != nil {
			t.Fatal(err)
		}
		if got := entryDate(now, s.Changelog.Entries); got != want {
			t.Errorf("above %s: got %s, want %s", top, got, want)
		}
	}
}
