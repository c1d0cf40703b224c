//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

const installedSpec = `Name: %[1]s
Version: 1
Release: 1%%{?dist}
Summary: Is installed in a root
License: MIT
BuildArch: noarch
%[2]s
%%description
It has one file of settings.
%%install
mkdir -p %%{buildroot}/etc
echo release=%%{release} > %%{buildroot}/etc/%[3]s
%%files
%%config(noreplace) /etc/%[3]s
`

func TestSmokeInstall(t *testing.T) {
	t.Parallel()
	s := newRootSite(t)
	must(t, os.RemoveAll(s.path("components")))
	// The root's repository has /bin/sh and salute. The scriptlet passes only with no way out.
	const app = "components/app/app.spec"
	write(t, s.path(app), fmt.Sprintf(installedSpec, "app", "Epoch: 2\nRequires: salute", "app.conf")+"%post\ntest $(wc -l < /proc/net/route) -le 1\n%postun\ntrue\n")
	write(t, s.path("components/red/red.spec"), fmt.Sprintf(installedSpec, "red", "Conflicts: blue\nRequires: app", "colour.conf"))
	write(t, s.path("components/blue/blue.spec"), fmt.Sprintf(installedSpec, "blue", "Requires: app", "colour.conf"))

	// A release with no Kubernetes is only installed, once for each alternative.
	built := execute(t, s.command("build", "--rpm", "--smoke", "--locked", "--name", "r1", "--key", inShared("keys/cosign.key")))
	contains(t, built.all(), "install on deb12", "install, with ", "not booted")
	must(t, os.Rename(s.path("dist"), s.path("first")))
	must(t, os.RemoveAll(s.path("components/red")))
	must(t, os.RemoveAll(s.path("components/blue")))

	s.ok("bump", "app")
	upgrade := []string{"smoke", "--install", "--from", "first", "--key", inShared("keys/cosign.pub")}
	var steps []string
	for _, step := range decode[struct{ Steps []struct{ Name string } }](t, s.ok(append(upgrade, "--json")...)).Steps {
		steps = append(steps, step.Name)
	}
	contains(t, strings.Join(steps, "; "), "install the earlier release on deb12; upgrade on deb12; remove the packages on deb12")

	s.edit(app, "%config(noreplace)", "%config")
	contains(t, s.fails(upgrade...), "cannot upgrade on deb12", "edit to /etc/app.conf is lost")

	// dnf itself exits 0 after this.
	s.edit(app, "%postun\ntrue", "%postun\necho $((6 * 7)) is wrong; exit 3")
	contains(t, s.fails("smoke", "--install"), "%postun of app-1-2.deb12.noarch fails", "| echo $((6 * 7))", "| 42 is wrong", "exit status 3")

	s.edit(app, "Requires: salute", "Requires: absent")
	contains(t, s.fails("smoke", "--install"), "nothing provides absent")
}
