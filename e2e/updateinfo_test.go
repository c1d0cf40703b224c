//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// deploySpec has no changelog, an epoch, a number after its dist suffix, and a subpackage with a version of its own.
const deploySpec = `Name: deploy
Epoch: 2
Version: 3.0
Release: 1%{?dist}.7
Summary: Names the image of app
License: MIT
BuildArch: noarch
Source0: image.yaml

%description
%{summary}

%package data
Epoch: 0
Version: 0.5
Summary: Data

%description data
%{summary}

%install
install -D -m 0644 %{SOURCE0} %{buildroot}/usr/share/deploy/image.yaml

%files
/usr/share/deploy/

%files data
`

func newFixWorkspace(t *testing.T, registry string) *workspace {
	t.Helper()
	w := newWorkspace(t, testdata("small"))
	write(t, w.path("components/deploy/deploy.spec"), deploySpec)
	write(t, w.path("components/deploy/component.yaml"), "templates: [image.yaml.in]\n")
	write(t, w.path("components/deploy/image.yaml.in"), read(t, w.path("components/app/image.yaml.in")))
	w.pushTo(registry + "/dev")
	return w
}

// dnfHost is a root into which dnf installs from one folder.
type dnfHost struct {
	site       *workspace
	repo, root string
}

func (h dnfHost) dnf(args ...string) string {
	h.site.t.Helper()
	return succeed(h.site.t, dnf(h.site.t, h.site, h.root, append([]string{"--setopt=reposdir=" + h.site.path(h.repo)}, args...)...))
}

func (h dnfHost) clone() dnfHost {
	root := h.site.t.TempDir()
	run(h.site.t, "cp", "-a", h.root+"/.", root)
	return dnfHost{h.site, h.repo, root}
}

func (h dnfHost) installed() string {
	return strings.Join(slices.Sorted(strings.FieldsSeq(h.dnf("-q", "repoquery", "--installed", "--qf=%{name}-%{evr}", "app", "deploy*"))), " ")
}

func (h dnfHost) flagged() string { return strings.TrimSpace(h.dnf("-q", "updateinfo", "list")) }

func TestDnfTakesAFixThatTheRepositoryHasOnlyInALaterVersion(t *testing.T) {
	t.Parallel()
	registry, _ := startRegistry(t)
	w, site := newFixWorkspace(t, registry), newWorkspace(t, "")
	rpmKey := inShared("keys/rpm.asc")
	release := func(name string) { w.build("--name", name, "--dist", "el8,el9", "--rpm-key", rpmKey) }
	offer := func(name string) {
		site.ok(trusting("repo", "oci://"+registry+"/dev:"+name, "--out", "yum", "--rpm-key", rpmKey)...)
	}
	release("1")
	offer("1")
	behind := dnfHost{site, "yum/el9", t.TempDir()}
	behind.dnf("install", "app", "deploy", "deploy-data")

	w.ok("bump", "app", "--fixes", "cve-2027-1234", "--fixes", "GO-2027-0001", "-m", "Mend <a> & ]]> 100%, unlike CVE-2027-9999")
	release("2")
	offer("2")
	contains(t, behind.flagged(), "app-1.0.0-2.el9.", "deploy-2:3.0-2.el9.7.noarch", "deploy-data-0.5-2.el9.7.noarch")
	fixed := behind.clone()
	fixed.dnf("upgrade-minimal", "--security")
	const second = "app-1.0.0-2.el9 deploy-2:3.0-2.el9.7 deploy-data-0.5-2.el9.7"
	equal(t, "the fixed host", fixed.installed(), second)

	// The third release is built in parts, by jobs that have no key.
	w.ok("bump", "app")
	signing := w.env
	w.env = signing[:len(signing)-1]
	w.build("--dist", "el8", "--no-push", "--no-sign", "--out", "el8")
	w.build("--dist", "el9", "--no-push", "--no-sign", "--out", "el9")
	w.env = signing
	w.ok("publish", "el8", "el9", "--name", "3", "--rpm-key", rpmKey)
	offer("3")
	contains(t, behind.dnf("updateinfo", "info"), "Mend <a> & ]]> 100%", "CVEs: CVE-2027-1234", "Type: security")
	equal(t, "advisories of the fixed host", fixed.flagged(), "")
	fixed.dnf("upgrade", "--security")
	equal(t, "the fixed host", fixed.installed(), second)
	equal(t, "a CVE in prose", strings.Contains(behind.flagged(), "9999"), false)
	const third = "app-1.0.0-3.el9 deploy-2:3.0-3.el9.7 deploy-data-0.5-3.el9.7"
	for _, filter := range []string{"--security", "--cve=CVE-2027-1234", "--advisory=GO-2027-0001"} {
		host := behind.clone()
		host.dnf("upgrade", filter)
		equal(t, filter, host.installed(), third)
	}

	// A site has no RPM key, and serves the index that travelled with the release.
	site.ok(trusting("promote", "oci://"+registry+"/dev:3", "--to", registry+"/prod")...)
	site.ok(trusting("export", "oci://"+registry+"/prod:3", "-o", "3.tar")...)
	site.ok(trusting("import", "3.tar", "--to", registry+"/site", "--out", "imported")...)
	contains(t, read(t, site.path("imported/rpms/el9/caasrel.repo")), "repo_gpgcheck=1")
	behind.repo = "imported/rpms/el9"
	behind.dnf("upgrade", "--security")
	equal(t, "at the site", behind.installed(), third)
	site.ok(trusting("verify", "imported")...)
	lists, err := filepath.Glob(site.path("imported/rpms/el8/repodata/*-updateinfo.xml.gz"))
	must(t, err)
	equal(t, "lists of advisories", len(lists), 1)
	equal(t, "the list at the site", read(t, lists[0]), read(t, site.path("yum/el8/repodata/"+filepath.Base(lists[0]))))
	must(t, os.Remove(lists[0]))
	contains(t, site.fails(trusting("verify", "imported")...), "updateinfo.xml.gz")
}

func TestAnAdvisoryThatIsNamedLaterNeedsNoBump(t *testing.T) {
	t.Parallel()
	registry, _ := startRegistry(t)
	w := newFixWorkspace(t, registry)
	build := []string{"--rpm-key", inShared("keys/rpm.asc"), "--repo"}
	w.build(build...)
	host := dnfHost{w, "dist/rpms", t.TempDir()}
	host.dnf("install", "app", "deploy")
	w.ok("bump", "app", "--fixes", "GO-2027-0001")
	before := w.build(build...)
	w.edit("components/app/app.bumps.yaml", "[GO-2027-0001]", "[GO-2027-0001, CVE-2027-1234]")
	equal(t, "the artifacts", digests(w.build(build[:2]...)), digests(before))
	contains(t, w.fails(trusting("verify", "dist")...), "does not tell dnf of the record's fix for CVE-2027-1234")
	w.build(build...)
	w.ok(trusting("verify", "dist")...)
	host.dnf("upgrade", "--cve", "CVE-2027-1234")
	equal(t, "the host", host.installed(), "app-1.0.0-2 deploy-2:3.0-1.7")
}
