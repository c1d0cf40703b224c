//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/e2e/internal/rig"
)

// madeUpData has advisories on both sides of each version that it is given.
type madeUpData struct {
	advisories []rig.Advisory
	// hits has the ids of those that affect a package.
	hits map[string][]string
}

// add takes a version, and the nearest one after it.
func (d *madeUpData) add(ecosystem, name, version, next string) {
	type events = []rig.Event
	start, far := rig.Event{Introduced: "0"}, "999:0"
	if ecosystem == "Go" {
		far = "999.0.0"
	}
	for _, c := range []struct {
		events         events
		hit, withdrawn bool
		ecosystem      string
	}{
		{events: events{start, {Fixed: next}}, hit: true},
		{events: events{start, {Fixed: far}}, hit: true},
		{events: events{start, {LastAffected: version}}, hit: true},
		{events: events{{Fixed: far}, {Introduced: version}}, hit: true},
		{events: events{start}, hit: true},
		{events: events{start, {Fixed: version}}},
		{events: events{{Introduced: next}, {Fixed: far}}},
		{events: events{{Introduced: far}, {Fixed: version}, start}},
		{events: events{start}, withdrawn: true},
		{events: events{start}, ecosystem: "Debian:7"},
	} {
		a := rig.Advisory{ID: fmt.Sprint("TEST-", len(d.advisories)), Modified: "2026-01-01T00:00:00Z"}
		a.Affected = []rig.Affected{rig.Affects(cmp.Or(c.ecosystem, ecosystem), name, c.events...)}
		if c.withdrawn {
			a.Withdrawn = a.Modified
		}
		if d.advisories = append(d.advisories, a); c.hit {
			d.hits[name] = append(d.hits[name], a.ID)
		}
	}
}

type scanned struct {
	Findings   []struct{ ID, Package, Artifact string }
	Incomplete []struct{ Gaps []string }
}

// of returns "PACKAGE ID" for each finding in an artifact.
func (s scanned) of(artifact string) (found []string) {
	for _, f := range s.Findings {
		if f.Artifact == artifact {
			found = append(found, f.Package+" "+f.ID)
		}
	}
	return found
}

// osvScanner returns "PACKAGE ID" for each of its findings.
func osvScanner(t *testing.T, db string, args ...string) (found []string) {
	t.Helper()
	cmd := judge(t, "osv-scanner", append([]string{"scan", args[0], "--offline", "--all-vulns", "--format", "json"}, args[1:]...)...)
	cmd.Env = append(cmd.Env, "OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY="+db)
	report := decode[struct {
		Results []struct {
			Packages []struct {
				Package struct {
					Name   string
					Binary string `json:"os_package_name"`
				}
				Vulnerabilities []struct{ ID string }
			}
		}
	}](t, execute(t, cmd).stdout)
	for _, result := range report.Results {
		for _, p := range result.Packages {
			for _, v := range p.Vulnerabilities {
				found = append(found, cmp.Or(p.Package.Binary, p.Package.Name)+" "+v.ID)
			}
		}
	}
	return found
}

// sameFindings ignores letter case, which osv-scanner does not keep in a module's path.
func sameFindings(t *testing.T, what string, ours, theirs []string) {
	t.Helper()
	sides := map[string]int{}
	for side, found := range [][]string{ours, theirs} {
		for _, f := range found {
			sides[strings.ToLower(f)] |= 1 << side
		}
	}
	maps.DeleteFunc(sides, func(_ string, both int) bool { return both == 3 })
	if len(sides) > 0 || len(ours) == 0 {
		t.Errorf("%s: of %d findings, only caasrel has those with 1, and lacks those with 2: %v", what, len(ours), sides)
	}
	t.Logf("%s: %d findings", what, len(ours))
}

func TestScanAgreesWithOSVScannerOnRealPrograms(t *testing.T) {
	t.Parallel()
	tool(t, "osv-scanner")
	w := stock(t)
	w.build("--key", inShared("keys/cosign.key"))
	key := "--key=" + inShared("keys/cosign.pub")
	sboms := decode[[]struct{ Artifact, File string }](t, w.ok("sbom", "dist", key, "--out", "sboms", "--json"))

	// Go itself lists the modules. The programs share some in other versions, which the same advisories meet.
	data := madeUpData{hits: map[string][]string{}}
	for _, name := range []string{"kubelet", "etcd", "coredns"} {
		listing := run(t, "go", "version", "-m", rig.Binary(name))
		version := regexp.MustCompile(`: go(\d+\.\d+\.\d+)`).FindStringSubmatch(listing)[1]
		data.add("Go", "stdlib", version, version+"1")
		for _, m := range regexp.MustCompile(`(?m)^\tdep\t([a-z0-9./_-]+)\tv((\d+\.\d+\.\d+)\S*)\th1:`).FindAllStringSubmatch(listing, -1) {
			data.add("Go", m[1], m[2], m[3]+"1")
		}
	}
	db := t.TempDir()
	must(t, rig.WriteExport(db, "Go", slices.Values(data.advisories)))
	ours := decode[scanned](t, execute(t, w.command("scan", "dist", key, "--db", db, "--json")).stdout)

	compared := 0
	for _, s := range sboms {
		if strings.Contains(read(t, w.path(s.File)), "pkg:golang/") {
			sameFindings(t, s.Artifact, ours.of(s.Artifact), osvScanner(t, db, "source", "--lockfile", w.path(s.File)))
			compared++
		}
	}
	if compared < 4 {
		t.Errorf("only %d artifacts hold Go programs", compared)
	}
	// Go's own reader fails on most of these, since patchelf has edited them.
	contains(t, w.ok("find", "k8s.io/kubernetes", "dist", key), "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl")
}

func TestScanAgreesWithOSVScannerOnDebianPackages(t *testing.T) {
	t.Parallel()
	tool(t, "osv-scanner")
	osRelease := read(t, "/etc/os-release")
	release := regexp.MustCompile(`(?m)^VERSION_ID="(\d+)"`).FindStringSubmatch(osRelease)
	if release == nil || !strings.Contains(osRelease, "\nID=debian\n") {
		missing(t, "a release of Debian")
	}

	// The base has this machine's packages.
	base, mirror := t.TempDir(), t.TempDir()
	write(t, base+"/etc/os-release", osRelease)
	write(t, base+"/var/lib/dpkg/status", read(t, "/var/lib/dpkg/status"))
	run(t, "umoci", "init", "--layout", mirror+"/os")
	run(t, "umoci", "new", "--image", mirror+"/os:1")
	run(t, "umoci", "insert", "--rootless", "--image", mirror+"/os:1", base, "/")
	w := newWorkspace(t, "")
	write(t, w.path("app.spec"), "Name: app\nVersion: 1\nRelease: 1\nSummary: s\nLicense: MIT\n%description\n")
	write(t, w.path("caasrel.yaml"), "mirrors: {base.example: "+mirror+"}\n")
	write(t, w.path("component.yaml"), "images: [{name: app, base: 'base.example/os:1'}]\n")
	w.build("--key", inShared("keys/cosign.key"))

	data := madeUpData{hits: map[string][]string{}}
	versions, beyondOSVScanner := map[string]string{}, map[string]bool{}
	var expected []string
	unjudged := map[string]bool{}
	const format = "${db:Status-Status} ${Package} ${Version} ${source:Package} ${source:Version}\n"
	for line := range strings.Lines(run(t, "dpkg-query", "--admindir", base+"/var/lib/dpkg", "-W", "-f", format)) {
		fields := strings.Fields(line)
		if fields[0] != "installed" {
			continue
		}
		name, version, source, sourceVersion := fields[1], fields[2], fields[3], fields[4]
		if versions[source] == "" {
			versions[source] = sourceVersion
			data.add("Debian:"+release[1], source, sourceVersion, sourceVersion+"+a")
		}
		// The data is made for one version of each source.
		unjudged[name] = versions[source] != sourceVersion
		// osv-scanner compares the binary package's version with the source's advisories, and leaves out the kernel's.
		beyondOSVScanner[name] = version != sourceVersion || source == "linux"
		for _, id := range data.hits[source] {
			expected = append(expected, name+" "+id)
		}
	}
	db := t.TempDir()
	must(t, rig.WriteExport(db, "Debian", slices.Values(data.advisories)))
	must(t, rig.WriteExport(db, "Go", slices.Values([]rig.Advisory{})))
	ours := decode[scanned](t, execute(t, w.command("scan", "dist", "--key", inShared("keys/cosign.pub"), "--db", db, "--json")).stdout)
	equal(t, "incomplete artifacts", len(ours.Incomplete), 0)

	except := func(names map[string]bool, found []string) []string {
		return slices.DeleteFunc(slices.Clone(found), func(f string) bool { return names[strings.Fields(f)[0]] })
	}
	sameFindings(t, "by dpkg's versions", except(unjudged, ours.of("app:1-1")), except(unjudged, expected))
	// It reads the image itself, and not caasrel's SBOM.
	archive := filepath.Join(t.TempDir(), "app.tar")
	run(t, "skopeo", "--insecure-policy", "copy", "oci:"+w.path("dist/oci")+":app:1-1", "docker-archive:"+archive+":app:1")
	sameFindings(t, "by osv-scanner", except(beyondOSVScanner, ours.of("app:1-1")), except(beyondOSVScanner, osvScanner(t, db, "image", "--archive", archive)))
}
