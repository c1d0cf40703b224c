package rpmbuild_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/spec"
)

// tools returns a PATH with a few stand-ins, and an rpm that knows no package.
func (b builder) tools() string {
	dir := filepath.Join(b.TempDir(), "bin")
	b.check(os.Mkdir(dir, 0o755))
	for name, script := range map[string]string{
		"go":         "echo go version go1.22.3 linux/amd64",
		"pkg-config": `[ "$3" = shapes ] && echo 2.1`,
		"rpm":        "exit 1",
	} {
		b.check(os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o755))
	}
	return "PATH=" + dir + ":/usr/bin:/bin"
}

func TestBuildRequires(t *testing.T) {
	for _, c := range []struct{ text, refusal, warning string }{
		{text: "BuildRequires: systemd, systemd-rpm-macros sed /bin/sh /usr/bin/go"},
		{text: "BuildRequires: golang >= 1.22, pkgconfig(shapes) = 2.1"},
		{text: "BuildRequires: (shapes-devel or golang) (golang >= 1.9 with golang < 2)"},
		{text: "BuildConflicts: golang < 1.20, shapes-devel, systemd"},
		{text: "%if 0\nBuildRequires: shapes-devel\n%endif"},
		{text: "BuildRequires: shapes-tools >= 2", warning: "shapes-tools >= 2"},
		{text: "BuildRequires: %{go_compiler}", warning: "%{go_compiler}"},
		{text: "BuildRequires: sed\nBuildRequires: /usr/include/no-shapes.h", refusal: "app.spec:7: this machine does not meet"},
		{text: "BuildRequires: shapes-devel%{?_isa}", refusal: "nothing vouches"},
		{text: "BuildRequires: python%{unset}-devel", refusal: "nothing vouches"},
		{text: "BuildPrereq: golang >= 1.100", refusal: "golang >= 1.100: it has version 1.22.3"},
		{text: "BuildRequires: pkgconfig(shapes) > 2.1", refusal: "it has version 2.1"},
		{text: "BuildRequires: pkgconfig(figures)", refusal: "pkg-config does not find it"},
		{text: "BuildRequires: perl(No::Shapes)", refusal: "perl does not find it"},
		{text: "BuildRequires: (golang and shapes-static)", refusal: "nothing vouches"},
		{text: "BuildRequires: (shapes-devel if golang)", refusal: "nothing vouches"},
		{text: "BuildConflicts: golang < 2", refusal: "this machine has golang < 2"},
		{text: "%generate_buildrequires\necho golang"},
		{text: "%generate_buildrequires\necho shapes-devel", refusal: "shapes-devel: no installed RPM"},
	} {
		t.Run(c.text, func(t *testing.T) {
			t.Parallel()
			b := newBuilder(t)
			req := b.request(c.text + "\n%files\n")
			req.Sandbox.Env = []string{b.tools()}
			// What this leaves in the cache must not answer for the next run.
			req.NoDeps = true
			b.buildOne(req)
			req.NoDeps = false
			result, err := b.run(req)
			if c.refusal != "" {
				if err == nil || !strings.Contains(err.Error(), c.refusal) || !strings.Contains(problem.HintOf(err), "--nodeps") {
					t.Fatalf("got %v, want %q and a hint at --nodeps", err, c.refusal)
				}
				return
			}
			b.check(err)
			if got := strings.Join(result.Warnings, "\n"); !strings.Contains(got, c.warning) || c.warning == "" && got != "" {
				t.Errorf("got the warning %q, want one with %q", got, c.warning)
			}
		})
	}
}

func TestGeneratorsThatOnlyRpmbuildHas(t *testing.T) {
	for _, c := range []struct{ file, content, off string }{
		{"/usr/share/perl5/A.pm", `package A;\nuse B::C;\n`, "Provides: perl(A) = 1\nRequires: perl(B::C)"},
		{"/opt/venv/lib/python3.9/site-packages/a-1.egg-info", "Name: a", "%undefine __pythondist_provides\n%undefine __pythondist_requires"},
		{"/usr/share/fonts/a.otf", "OTTO", "AutoProv: no"},
		{"/usr/lib64/ocaml/a.cmi", "Caml1999I", "%global __ocaml_path %{nil}"},
	} {
		t.Run(c.file, func(t *testing.T) {
			b := newBuilder(t)
			text := "\n%install\nprintf '" + c.content + "' >a\ninstall -D a %{buildroot}" + c.file + "\n%files\n/*\n"
			_, err := b.run(b.request(text))
			refusal{want: "app.spec:10: rpmbuild would generate dependencies for " + c.file}.check(t, err)
			b.buildOne(b.request(c.off + text))
		})
	}
}

func TestLibtoolArchivesStayWhereRpmKeepsThem(t *testing.T) {
	const install = "%install\nmkdir %{buildroot}/lib\necho '# a.la - a libtool library file' >%{buildroot}/lib/a.la\n%files\n"
	for _, c := range []struct {
		dist, text string
		kept       bool
	}{
		{"el10", install + "/lib\n", false},
		{"el9", install + "/lib\n", true},
		{"el10", install + "/lib/*.la\n", true},
		{"el10", "%global __os_install_post %{nil}\n" + install + "/lib\n", true},
	} {
		b := newBuilder(t)
		req := b.request(c.text)
		req.Spec.Main().Tags["release"] = spec.Tag{Line: spec.Line{Text: "3." + c.dist}}
		pkg := b.build(req)["app-1.2-3."+c.dist+".x86_64.rpm"]
		if _, kept := pkg.files["/lib/a.la"]; kept != c.kept || pkg.files["/lib"] == "" && !kept {
			t.Errorf("for %s, the archive is kept: %v, in\n%s", c.dist, kept, c.text)
		}
	}
}

func TestASpecsOwnStepsFollowInstall(t *testing.T) {
	for definition, want := range map[string]string{
		"__spec_install_post /usr/lib/rpm/brp-strip %{__strip} || :":                         "",
		"__os_install_post /usr/lib/rpm/redhat/brp-none; echo signed >%{buildroot}/a":        "signed\n",
		"__spec_install_post %{__arch_install_post}\\\n  echo signed >$RPM_BUILD_ROOT/a\\\n": "signed\n",
	} {
		b := newBuilder(t)
		b.wantContent(b.buildOne(b.request("%define "+definition+"\n%install\ntouch %{buildroot}/a\n%files\n/a\n")), "/a", want)
	}
}
