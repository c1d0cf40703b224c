package rpmbuild

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/spec"
)

var fuzzPos = problem.Pos{File: "a.spec", Line: 7}

func wantExplained(t *testing.T, err error) {
	t.Helper()
	if err != nil && (problem.HintOf(err) == "" || !strings.HasPrefix(err.Error(), fuzzPos.String())) {
		t.Errorf("no position or no hint: %v", err)
	}
}

func FuzzFileLine(f *testing.F) {
	for _, seed := range []string{
		`%attr(0644, root, -) %config(noreplace) "/etc/a b" /c\ d`, "%defattr(-,root,root,0755)", "%verify(not md5 size) %ghost /it's",
		"%caps(cap_net_raw=ep) %lang(de,fr) %dir /a%b", "%attr(9,a,b) %dev(c,1,2)",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, err := parseFileLine(spec.Line{Pos: fuzzPos, Text: text}, fileLine{})
		wantExplained(t, err)
	})
}

func FuzzPrep(f *testing.F) {
	for _, seed := range []string{"%setup -q -c -n 'a b' -a 1 -b0", "%autosetup -S git -p1", "%patch1 -p1 -b .orig -R", "%patch -P 1 2", "%autopatch -m 1 -M 2", "%setup -n"} {
		f.Add(seed)
	}
	path := filepath.Join(f.TempDir(), "a.spec")
	s, err := spec.Parse(path, spec.Options{Overlay: map[string][]byte{path: []byte(
		"Name: a\nVersion: 1\nRelease: 1\nSummary: a\nLicense: MIT\nSource0: a.tar.gz\nSource1: b.zip\nPatch1: a.patch\nPatch2: b.patch.xz\n%description\na\n")}})
	if err != nil {
		f.Fatal(err)
	}
	b := &build{Request: Request{Spec: s}}
	f.Fuzz(func(t *testing.T, text string) {
		script, err := b.prepScript(&spec.Script{Lines: []spec.Line{{Pos: fuzzPos, Text: text}}})
		wantExplained(t, err)
		if !strings.Contains(text, "%") && script != text {
			t.Errorf("the shell line %q became %q", text, script)
		}
	})
}
