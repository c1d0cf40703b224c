package spec

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/spec/rpm/rpmscript"
)

func shell(dir, command string) (string, error) {
	cmd := exec.Command("/bin/sh", "-ec", command)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func put(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestScriptletMacros(t *testing.T) {
	dir := t.TempDir()
	put(t, dir+"/users", "u a - \"$A\" %h\n")
	const carried = " - <<'END_OF_FILE' || :\nu a - \"$A\" %h\nEND_OF_FILE"
	for call, want := range map[string]string{
		"%sysusers_create_package a %{SOURCE1}":           "--replace=/usr/lib/sysusers.d/a.conf" + carried,
		"%tmpfiles_create_package a %{SOURCE1}":           "--replace=/usr/lib/tmpfiles.d/a.conf --create" + carried,
		"%sysusers_create_compat %{SOURCE1}":              "systemd-sysusers" + carried,
		"%systemd_user_postun_with_restart a.service":     `%U "$manager")@.host" try-restart a.service`,
		"%udev_rules_update":                              "udevadm control --reload",
		"%service_add_pre a.service":                      ":",
		"%service_add_post a.service":                     "preset a.service",
		"%service_del_preun a.service":                    "stop a.service",
		"%service_del_postun a.service":                   "try-restart a.service",
		"%service_del_postun -n a.service\nend":           "daemon-reload >/dev/null 2>&1 || :\n\nend",
		"%{__nm} %{bash_completions_dir}%{build_ldflags}": "nm /usr/share/bash-completion/completions",
	} {
		put(t, dir+"/a.spec", head+"Source1: users\n%pre\n"+call+"\n")
		s, err := Parse(dir+"/a.spec", Options{Shell: shell})
		if err != nil {
			t.Fatal(err)
		}
		body := s.Main().Scriptlets["pre"].Body()
		if out, err := shell(dir, "set -n\n"+body); err != nil || !strings.Contains(body, want) || strings.HasPrefix(body, "%") {
			t.Errorf("%s: got %s\n%s", call, body, out)
		}
	}
}

func TestLdconfigRunsOnlyOnOldHosts(t *testing.T) {
	for define, runs := range map[string]bool{"dist .el7_9": true, "rhel 7": true, "ldconfig /sbin/ldconfig": true, "dist .el9": false, "dist .el10": false, "x1 1": false} {
		for _, operands := range []string{"libs", "-n a-libs"} {
			text := "%global " + define + "\n" + head + "%package libs\n%install\n%ldconfig_scriptlets " + operands + "\n# A comment\n%files libs\n"
			s, err := parseText(text)
			if err != nil {
				t.Fatal(err)
			}
			for _, name := range []string{"post", "postun"} {
				if got := s.Packages[1].Scriptlets[name]; (got != nil) != runs || runs && got.Interpreter[0]+got.Body() != "/sbin/ldconfig" {
					t.Errorf("%s, %s: %%%s is %+v", define, operands, name, got)
				}
			}
		}
	}
}

func TestFindLang(t *testing.T) {
	root := t.TempDir()
	for _, file := range []string{"locale/pt_BR/LC_MESSAGES/a.mo", "locale/de/LC_MESSAGES/b.mo", "man/fr/man1/a.1", "man/man1/a.1", "a/a_pt_BR.qm", "help/C/a/index.page", "doc/HTML/de/a/index.html"} {
		put(t, root+"/share/"+file, "")
	}
	const a, b = "%lang(pt) /share/locale/pt_BR/LC_MESSAGES/a.mo\n", "%lang(de) /share/locale/de/LC_MESSAGES/b.mo\n"
	for arguments, want := range map[string]string{
		"a": a, "a --all-name": b + a, "b a a.lang": b + a,
		"a --with-man":                            a + "%lang(fr) /share/man/fr/man1/a.1*\n",
		"a --without-mo --with-qt":                "%lang(pt_BR) /share/a/a_pt_BR.qm\n",
		"a --without-mo --with-gnome --with-html": "%lang(de) /share/doc/HTML/de/a\n%doc /share/help/C/a\n",
		"c":             "find_lang: no translations of c are installed\n",
		"a --with-more": "find_lang: unknown option --with-more\n",
	} {
		s, err := parseText(head + "%install\n# %find_lang z\n%find_lang " + arguments + "\ncat a.lang\n")
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := shell(t.TempDir(), strings.ReplaceAll(s.Steps["install"].Body(), rpmscript.BuildRoot, root)); got != want {
			t.Errorf("%s: got %q, want %q", arguments, got, want)
		}
	}
}
