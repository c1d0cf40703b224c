//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/caasrel/caasrel/e2e/internal/rig"
)

// theDay heads the last section of its page, whose commands TestTheDayAnAdvisoryLands runs.
const theDay = "## The day an advisory lands"

const (
	weakAdvisory = "CVE-2027-1001"
	weakVersion  = "3.0.15-1"
	fixedVersion = "3.0.15-1+deb12u1"
)

// osvMirror is the folder of a mirror of OSV's export.
type osvMirror string

// publish writes an export for Debian, with a fix for OpenSSL under each id.
func (m osvMirror) publish(t *testing.T, fixes map[string]string) {
	var all []rig.Advisory
	for id, fixed := range fixes {
		affected := rig.Affects("Debian:12", "openssl", rig.Event{Introduced: "0"}, rig.Event{Fixed: fixed})
		all = append(all, rig.Advisory{ID: id, Modified: "2027-03-01T08:00:00Z", Affected: []rig.Affected{affected}})
	}
	must(t, rig.WriteExport(string(m), "Debian", slices.Values(all)))
}

func (m osvMirror) announce(t *testing.T) {
	m.publish(t, map[string]string{weakAdvisory: fixedVersion})
}

// pushDebianBase moves the tag debian:12 to an image with that version of libssl3.
func pushDebianBase(t *testing.T, registry, version string) {
	base, err := rig.Image(runtime.GOARCH, map[string][]byte{
		"etc/os-release":      []byte("ID=debian\nVERSION_ID=\"12\"\n"),
		"var/lib/dpkg/status": []byte("Package: libssl3\nStatus: install ok installed\nSource: openssl\nArchitecture: all\nVersion: " + version + "\n\n"),
	})
	must(t, err)
	reference, err := name.ParseReference(registry + "/upstream/debian:12")
	must(t, err)
	must(t, remote.Write(reference, base))
}

// giveDebianBase puts the image app on a base with weakVersion, and gives the workspace mirrors of that base and of OSV.
func giveDebianBase(w *workspace, registry string) osvMirror {
	pushDebianBase(w.t, registry, weakVersion)
	w.edit("components/app/component.yaml", "    files:", "    base: base.example.com/debian:12\n    files:")
	osv := osvMirror(w.t.TempDir())
	osv.publish(w.t, map[string]string{"CVE-2026-1001": "3.0.11-1"})
	write(w.t, w.path("caasrel.yaml"), fmt.Sprintf("version: 1\nmirrors:\n  base.example.com: %s/upstream\n  https://osv-vulnerabilities.storage.googleapis.com: %s/osv-scanner\n",
		registry, osv))
	return osv
}

func TestTheDayAnAdvisoryLands(t *testing.T) {
	t.Parallel()
	registry, _ := startRegistry(t)
	www := t.TempDir()
	url := "http://" + serve(t, http.FileServer(http.Dir(www)))
	w := newWorkspace(t, testdata("history"))
	osv := giveDebianBase(w, registry)
	must(t, os.CopyFS(w.dir, os.DirFS(inShared("keys"))))
	write(t, w.path(".gitignore"), "dist\n")
	w.env = append(w.env, "CAASREL_REGISTRY="+registry+"/caas", "CAASREL_KEY=cosign.key", "CAASREL_RPM_KEY=rpm.asc",
		"PATH="+inShared("bin")+":"+filepath.Dir(tool(t, "git")))
	local := strings.NewReplacer("registry.example.com", registry, "/srv/caas", www, "https://rpms.example.com", url)
	shell := func(script string) outcome {
		cmd := judge(t, "bash", "-ec", local.Replace(script))
		cmd.Dir, cmd.Env = w.dir, w.env
		return execute(t, cmd)
	}
	ok := func(script string) string {
		t.Helper()
		o := shell(script)
		if o.code != 0 {
			t.Fatalf("%s\nexit %d\n%s", script, o.code, o.all())
		}
		return o.stdout
	}
	ok(`git init -q; git config user.name Release; git config user.email release@example.com
		release() {
			git add .; git commit -qm "Prepare $1"; git branch "line-$1"
			caasrel build --name "$1"
			caasrel repo "oci://$CAASREL_REGISTRY:$1" --out "/srv/caas/$1" --url "https://rpms.example.com/$1" --key cosign.pub
			rm -r releases dist
		}
		caasrel lock; release 2027.1
		echo 1 > components/app/content.txt; caasrel bump app; release 2027.2`)
	hosts := map[string]func(args ...string) string{}
	for _, line := range []string{"2027.1", "2027.2"} {
		host, root := newWorkspace(t, ""), t.TempDir()
		write(t, host.path("dist/rpms/caasrel.repo"), read(t, filepath.Join(www, line, "caasrel.repo")))
		write(t, root+"/etc/pki/rpm-gpg/RPM-GPG-KEY-caasrel", read(t, filepath.Join(www, line, "RPM-GPG-KEY-caasrel")))
		hosts[line] = func(args ...string) string { return succeed(t, dnf(t, host, root, args...)) }
		hosts[line]("install", "app", "deploy", "stamp")
	}

	_, section, _ := strings.Cut(read(t, "../docs/sboms.md"), theDay)
	var steps []string
	for _, block := range shellBlock.FindAllStringSubmatch(section, -1) {
		steps = append(steps, block[1])
	}
	if len(steps) != 5 {
		t.Fatalf("the manual has %d steps", len(steps))
	}
	scan, look, mend, tell, take := steps[0], steps[1], steps[2], steps[3], steps[4]

	ok(scan)
	osv.announce(t)
	pushDebianBase(t, registry, fixedVersion)
	hit := shell(scan)
	equal(t, "the exit code of the scan", hit.code, 1)
	contains(t, hit.stdout, weakAdvisory, fixedVersion, "2027.1", "2027.2", "app:1.0.0-1", "app:1.0.0-2")
	contains(t, ok(look), "base.example.com/debian:12", "caasrel bump")
	ok(mend)
	ok(tell)

	dnfArgs := strings.Fields(regexp.MustCompile(`(?m)^sudo dnf (.*)`).FindStringSubmatch(take)[1])
	for line, fixed := range map[string]string{"2027.1": "1.1", "2027.2": "2.1"} {
		notes := read(t, w.path("notes-"+line+".1.md"))
		contains(t, notes, weakAdvisory, "libssl3", fixedVersion)
		host := hosts[line]
		contains(t, host("updateinfo", "list", "--with-cve"), weakAdvisory)
		host(dnfArgs...)
		installed := strings.Fields(host("repoquery", "--installed", "--qf", "%{name}-%{release} "))
		equal(t, "installed on "+line, strings.Join(installed, " "), fmt.Sprintf("app-%s deploy-%[1]s stamp-1", fixed))
		equal(t, "the advisory is still offered", strings.Contains(host("updateinfo", "list", "--with-cve"), weakAdvisory), false)
	}
}
