package spec

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/spec/rpm/rpmsense"
)

const head = "Name: a\nVersion: 1\nRelease: 2\n"

const whole = head + `%if 0
Source0: no
%elif 1
Source0: https://example.com/%{name}-%{version}.tgz
%endif
Requires: b >= 1, c
%package -n sub
Summary: s
%description
Text
%post -n sub -p /bin/bash
echo %{name}
%files
%{_bindir}/a
%changelog
* Mon Jan 05 2026 Team - 1-2
- 100%%
`

func parseText(text string) (*Spec, error) {
	return Parse("a.spec", Options{Overlay: map[string][]byte{"a.spec": []byte(text)}})
}

func TestParseInEverySpelling(t *testing.T) {
	for _, text := range []string{whole, textfile.BOM + strings.ReplaceAll(whole, "\n", "\r\n"), strings.ReplaceAll(whole, "\n", "\r"), strings.NewReplacer("Name: ", "NAME:\t", "%files", "%Files").Replace(whole)} {
		s, err := parseText(text)
		if err != nil || s.Unsupported != nil {
			t.Fatalf("%q: %v, %+v", text, err, s)
		}
		sub := s.Packages[1]
		file := s.Main().Files.Lines[0]
		got := fmt.Sprintln(sub.Name, sub.EVR(), s.Sources[0].FileName(), s.Main().Description, sub.Scriptlets["post"].Interpreter, sub.Scriptlets["post"].Body(), file.Pos, file.Text, s.Changelog.Entries[0].Text)
		if want := "sub 1-2 a-1.tgz Text [/bin/bash] echo a a.spec:17 /usr/bin/a - 100%\n"; got != want {
			t.Errorf("%q: got %s", text, got)
		}
	}
}

var faults = map[string]string{
	"Name: a\nVersion: 1\n":           "1: the spec has no Release",
	"Name: a\nVersion: 1-2\n":         "2: the version",
	"Name: a\nVersion: %{v}-1\n":      "2: macro %{v} is not defined",
	"Name: %{n}\n":                    "1: macro %{n} is not defined",
	head + "Licence: x\n":             "4: unknown tag",
	head + "Version: 2\n":             "4: a second version",
	head + "%if 1\n\n":                "4: this %if is never closed",
	head + "%endif\n":                 "4: %endif has no %if",
	head + "%if %{x}\n%endif\n":       "4: macro %{x} is not defined",
	head + "URL: %{x\n\n":             "4: a macro that opens here",
	head + "%files b\n":               "4: %files is for package a-b",
	head + "%build\n%build\n":         "5: a second %build",
	head + "Source0: a\nSource0: b\n": "5: source 0 is set twice",
	head + "%include absent\n":        "4: cannot include",
}

func TestErrorsHaveAPlace(t *testing.T) {
	for text, want := range faults {
		if _, err := parseText(text); err == nil || !strings.HasPrefix(err.Error(), "a.spec:"+want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestUndefinedVersionIsReadButBlocksTheBuild(t *testing.T) {
	s, err := parseText("Name: a\nVersion: %{v}\nRelease: %rel\n")
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprintln(s.Main().EVR(), s.Unsupported); got != "%{v}-%rel a.spec:2: macro %{v} is not defined\n" {
		t.Errorf("got %s", got)
	}
}

func TestHintsForUndefinedMacros(t *testing.T) {
	for written, want := range map[string]string{
		"%{SOURCE1}": "add a `Source1:` tag", "%PATCH20": "add a `Patch20:` tag", "%chnagelog": "did you mean the section %changelog?",
		"%{Referer}": "write %%{Referer}", "%{_roles}": "pass -D '_roles VALUE'", "%py_build": "pass -D 'py_build VALUE', or",
	} {
		if got := UndefinedError(Pos{}, written).Next; !strings.Contains(got, want) {
			t.Errorf("%s: got %s", written, got)
		}
	}
}

func TestInclude(t *testing.T) {
	for included, want := range map[string]string{
		"%global v 3\r\n":  "3 from v.inc:1, read [v.inc]",
		"\nLicence: x\n":   "v.inc:2: unknown tag",
		"%include v.inc\n": "v.inc:1: %include goes past the limit",
	} {
		s, err := Parse("a.spec", Options{Overlay: map[string][]byte{
			"a.spec": []byte("Name: a\nSource1: v.inc\n%include %{SOURCE1}\n%if 0\n%include absent\n%endif\nVersion: %{v}\nRelease: 1\n"),
			"v.inc":  []byte(included),
		}})
		got := fmt.Sprint(err)
		if err == nil {
			version := s.Main().Tags["version"]
			got = fmt.Sprintf("%s from %s, read %v", version.Text, version.Sites[len(version.Sites)-1].Pos, s.Includes)
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%q: got %s, want %s", included, got, want)
		}
	}
}

func TestTriggers(t *testing.T) {
	for heading, want := range map[string]string{
		"%trigger -- b >= 2, c":                  "a triggerin 1000000 [/bin/sh] [b >= 2 c] echo a",
		"%triggerun sub -p /bin/bash -- b":       "a-sub triggerun 1000000 [/bin/bash] [b] echo a",
		"%transfiletriggerin -P 5 -- %{_bindir}": "a transfiletriggerin 5 [/bin/sh] [/usr/bin] echo a",
		"%triggerin b":                           "a.spec:5: %triggerin does not say what sets it off",
		"%filetriggerin -P high -- /usr":         `a.spec:5: the priority "high" is no number`,
	} {
		s, err := parseText(head + "%package sub\n" + heading + "\necho %{name}\n")
		got := fmt.Sprintln(err)
		if err == nil {
			got = ""
			for _, pkg := range s.Packages {
				for _, tr := range pkg.Triggers {
					got += fmt.Sprintln(pkg.Name, tr.Section, tr.Priority, tr.Interpreter, tr.Conditions, tr.Body())
				}
			}
		}
		if got != want+"\n" {
			t.Errorf("%s: got %s", heading, got)
		}
	}
}

func TestDependencies(t *testing.T) {
	for line, want := range map[string][]Dependency{
		"Requires: b >= 1:2-3,c\td":            {{Requires, "b", rpmsense.Greater | rpmsense.Equal, "1:2-3"}, {Requires, "c", 0, ""}, {Requires, "d", 0, ""}},
		"Requires(pre,POST): /bin/sh":          {{Requires, "/bin/sh", rpmsense.ScriptFlags["pre"] | rpmsense.ScriptFlags["post"], ""}},
		"Recommends: ( b == 1  or (c and d) )": {{Recommends, "(b = 1 or (c and d))", 0, ""}},
		"PreReq: b":                            {{Requires, "b", rpmsense.ScriptFlags["pre"] | rpmsense.ScriptFlags["preun"], ""}},
		"Provides: cmd(a) = %{version}":        {{Provides, "cmd(a)", rpmsense.Equal, "1"}},
	} {
		s, err := parseText(head + line + "\n")
		if err != nil {
			t.Fatal(err)
		}
		if got := s.Main().Dependencies; s.Unsupported != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v", line, got, s.Unsupported)
		}
	}
}

func TestBadDependenciesBlockTheBuild(t *testing.T) {
	for line, want := range map[string]string{
		"Requires: b >=": "a version must follow", "Requires: (b or c": "never closed", "Provides: (b or c)": "no valid dependency",
		"Requires(soon): b": "unknown qualifier", "Requires: %{b}": "is not defined",
		"Requires: b > = 1": "no valid version", "Provides: a = 1-2-3": "no valid version", "Requires: b = x:2": "no valid version",
		"Requires: (b = 1:2:3 or c)": "no valid version", "Requires: b != 1": "no valid dependency", "Requires: /b = 1": "cannot have a version",
	} {
		s, err := parseText(head + line + "\n")
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(s.Unsupported); !strings.HasPrefix(got, "a.spec:4: ") || !strings.Contains(got, want) {
			t.Errorf("%s: got %s", line, got)
		}
	}
}

func TestDefinesSwitchBuildConditions(t *testing.T) {
	const text = "%bcond_with aa\n%bcond_without bb\n%bcond cc 0\n%bcond dd 1\nName: a\nRelease: 1\nVersion: %{with aa}%{with bb}%{with cc}%{with dd}\n"
	for define, want := range map[string]string{
		"_with_other 1": "0101", "_with_aa 1": "1101", "_without_bb 1": "0001", "_with_cc 1": "0111", "_without_dd 1": "0100",
	} {
		s, err := Parse("a.spec", Options{Defines: []string{define}, Overlay: map[string][]byte{"a.spec": []byte(text)}})
		if err != nil {
			t.Fatal(err)
		}
		if got := s.Main().Tag("version"); got != want {
			t.Errorf("-D %q: got %s, want %s", define, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(whole)
	for text := range faults {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "include") || strings.Contains(text, "load") {
			return
		} // These read other files.
		if _, err := parseText(text); err != nil && (!strings.HasPrefix(err.Error(), "a.spec:") || problem.HintOf(err) == "") {
			t.Errorf("no position or hint: %v", err)
		}
	})
}
