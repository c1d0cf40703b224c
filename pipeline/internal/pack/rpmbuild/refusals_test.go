package rpmbuild_test

import (
	"strings"
	"testing"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmbuild"
)

// refusal is a spec's text after the preamble, and how its error starts.
type refusal struct{ name, text, want string }

func (r refusal) check(t *testing.T, err error) {
	t.Helper()
	if err == nil || !strings.HasPrefix(err.Error(), r.want) || problem.HintOf(err) == "" {
		t.Errorf("got %v, want %q with a hint", err, r.want)
	}
}

func TestRunRefuses(t *testing.T) {
	const installsA = "%install\ntouch %{buildroot}/a\n%files\n"
	for _, r := range []refusal{
		{"failing command", "%build\ntrue\nfalse\ntrue\n", "app.spec:8: %build failed with exit status 1"},
		{"no files section", "%build\ntrue\n", "app.spec:1: the spec has no %files section"},
		{"unlisted file", installsA, "app.spec:8: installed, but not listed in %files (1)"},
		{"missing file", "%files\n/a\n", "app.spec:7: /a is listed, but was not installed"},
		{"relative path", "%files\na\n", `app.spec:7: "a" is no absolute path`},
		{"missing document", "%files\n%doc NEWS\n", "app.spec:7: the document NEWS does not exist"},
		{"missing list", "%files -f a.list\n", "app.spec:6: the file a.list, named with -f, does not exist"},
		{"file as folder", installsA + "%dir /a\n", "app.spec:9: /a is no folder"},
		{"bad mode", installsA + "%attr(0999,-,-) /a\n", `app.spec:9: the mode "0999" is not octal`},
		{"bad option", installsA + "%config(keep) /a\n", `app.spec:9: %config has no option "keep"`},
		{"bad capability", installsA + "%caps(cap_fly=ep) /a\n", "app.spec:9: Linux has no capability cap_fly"},
		{"link into the build", "%install\nln -s %{buildroot}/b %{buildroot}/a\n%files\n/a\n", "app.spec:9: the link /a points into the build's folder"},
		{"binary in noarch", "BuildArch: noarch\n%install\nprintf '\\177ELF' >%{buildroot}/a\n%files\n/a\n", "app.spec:9: /a is a binary, in a noarch package"},
		{"unknown source", "%prep\n%setup\n", "app.spec:7: there is no Source0"},
		{"unknown patch", "%prep\n%patch -P 4\n", "app.spec:7: there is no Patch4"},
		{"unknown payload", "%global _binary_payload w9.bzdio\n%files\n", "app.spec:6: the payload format w9.bzdio is not supported"},
	} {
		t.Run(r.name, func(t *testing.T) {
			b := newBuilder(t)
			_, err := b.run(b.request(r.text))
			r.check(t, err)
		})
	}
}

func TestVetRefuses(t *testing.T) {
	for _, r := range []refusal{
		{"undefined in a path", "%files\n%{_nowhere}/a\n", "app.spec:7: macro %{_nowhere} is not defined"},
		{"undefined in a scriptlet", "%post\n%restart_units a\n", "app.spec:7: macro %restart_units is not defined"},
		{"no summary", "%package data\n", "app.spec:6: package app-data has no Summary tag"},
		{"build root outside", "%global buildroot /elsewhere\n", "app.spec:6: the build root /elsewhere is outside"},
	} {
		t.Run(r.name, func(t *testing.T) {
			_, err := rpmbuild.Vet(newBuilder(t).request(r.text).Spec)
			r.check(t, err)
		})
	}
}

func TestVetTellsTheShellsPercentSignsFromMacros(t *testing.T) {
	const text = "URL: %{homepage}\n%build\nprintf '%s' ${name%_suffix}\nrpm -q --qf '%{arch}' a\n"
	warnings, err := rpmbuild.Vet(newBuilder(t).request(text).Spec)
	if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0].Error(), "%{homepage}") {
		t.Errorf("got %v and the warnings %v, want one warning about the URL", err, warnings)
	}
}
