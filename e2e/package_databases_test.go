//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// makePackages has rpmbuild, dpkg-deb and tar pack NAME.rpm, NAME.deb and NAME.apk into dir.
// Each has a file that only this version has, and a configuration file, and requires the other packages named.
func makePackages(t *testing.T, dir, name, version string, requires ...string) {
	t.Helper()
	made := t.TempDir()
	for _, kind := range []string{"rpm", "deb", "apk"} {
		write(t, made+"/"+kind+"/opt/"+kind+"/"+name+"/v"+version+"/file", version)
		write(t, made+"/"+kind+"/etc/"+name+"."+kind, version)
	}
	var rpmRequires, debRequires, apkRequires string
	if len(requires) > 0 {
		rpmRequires = "Requires: " + strings.Join(requires, ", ") + "\n"
		debRequires = "Depends: " + strings.Join(requires, ", ") + "\n"
		apkRequires = "depend = " + strings.Join(requires, "\ndepend = ") + "\n"
	}
	large := made + "/rpm/opt/rpm/" + name + "/large"
	write(t, large, strings.Repeat(version, 1<<20))
	must(t, os.Link(large, large+"-link"))
	write(t, made+"/a.spec", "Name: "+name+"\nEpoch: 1\nVersion: "+version+"\nRelease: 1\nSummary: s\nLicense: MIT\nBuildArch: noarch\nProvides: "+name+"-api\n"+rpmRequires+"%description\n"+
		"%install\ncp -a "+made+"/rpm/* %{buildroot}\n%files\n/opt/rpm/"+name+"\n%config(noreplace) /etc/*\n")
	run(t, "rpmbuild", "-bb", "-D", "_topdir "+made, "-D", "_rpmdir "+dir, "-D", "_rpmfilename "+name+".rpm", made+"/a.spec")
	write(t, made+"/deb/DEBIAN/control", "Package: "+name+"\nVersion: "+version+"\nArchitecture: all\nMaintainer: m\nDescription: d\n"+debRequires)
	write(t, made+"/deb/DEBIAN/conffiles", "/etc/"+name+".deb\n")
	must(t, os.Chmod(made+"/deb/DEBIAN", 0o755))
	run(t, "dpkg-deb", "--root-owner-group", "--build", made+"/deb", dir+"/"+name+".deb")
	// An apk is two gzip streams, and the first one's tar has no end.
	write(t, made+"/.PKGINFO", "pkgname = "+name+"\npkgver = "+version+".0.0\narch = noarch\n"+apkRequires)
	run(t, "sh", "-ec", `{ tar -C "$0" -b 1 -c .PKGINFO | head -c -1024 | gzip; tar -C "$0/apk" --owner 0 --group 0 -cz etc opt; } >"$1"`, made, dir+"/"+name+".apk")
}

func TestPackageDatabasesOfAnImage(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "")
	write(t, w.path("app.spec"), "Name: app\nVersion: 1\nRelease: 1\nSummary: s\nLicense: MIT\n%description\n")
	old := t.TempDir()
	makePackages(t, old, "tool", "1")
	makePackages(t, old, "other", "1")
	makePackages(t, w.dir, "tool", "2")

	// rpm and dpkg themselves fill the base.
	base := t.TempDir()
	write(t, base+"/etc/os-release", "ID=debian\nVERSION_ID=12\n")
	succeed(t, asRoot(t, "rpm", "--root", base, "--dbpath", "/var/lib/rpm", "-i", old+"/tool.rpm", old+"/other.rpm"))
	succeed(t, asRoot(t, "dpkg", "--root", base, "--log", base+"/log", "--force-bad-path", "-i", old+"/tool.deb", old+"/other.deb"))
	write(t, base+"/lib/apk/db/installed", "P:tool\nV:1.0.0\nA:noarch\nF:opt/apk/tool/v1\nR:file\n\nP:other\nV:1.0.0\nA:noarch\n\n")
	write(t, base+"/opt/apk/tool/v1/file", "1")
	write(t, base+"/etc/tool.deb", "edited")
	mirror := t.TempDir()
	run(t, "umoci", "init", "--layout", mirror+"/os")
	run(t, "umoci", "new", "--image", mirror+"/os:1")
	run(t, "umoci", "insert", "--rootless", "--image", mirror+"/os:1", base, "/")
	write(t, w.path("caasrel.yaml"), "mirrors: {base.example: "+mirror+"}\n")
	write(t, w.path("os-release"), "ID=debian\nVERSION_ID=12\n")
	write(t, w.path("component.yaml"), "images:\n- {name: based, base: 'base.example/os:1', packages: [tool.rpm, tool.deb, tool.apk]}\n"+
		"- {name: bare, packages: [tool.rpm, tool.deb, tool.apk], files: [{src: os-release, dst: /etc/}]}\n")
	registry, _ := startRegistry(t)
	w.pushTo(registry)
	first := w.build()

	for name, want := range map[string]struct {
		rpms, debs, config string
		packages           int
	}{
		"bare":  {"tool-2-1.noarch\n", "ii tool 2\n", "2", 3},
		"based": {"other-1-1.noarch\ntool-2-1.noarch\n", "ii other 1\nii tool 2\n", "edited", 6},
	} {
		reference := registry + "/" + name + ":1-1"
		out := t.TempDir()
		root := out + "/root"
		run(t, "skopeo", "--insecure-policy", "copy", "--src-tls-verify=false", "docker://"+reference, "oci:"+out+"/oci:a")
		run(t, "umoci", "raw", "unpack", "--rootless", "--image", out+"/oci:a", root)

		syft := judge(t, "syft", "scan", "--quiet", "--output", "spdx-json", "oci-dir:"+out+"/oci")
		syft.Env = append(syft.Env, "SYFT_CHECK_FOR_APP_UPDATE=false")
		theirs := systemPackages(decode[spdxPackages](t, succeed(t, syft)).purls())
		equal(t, name+": syft's list", strings.Join(theirs, "\n"), strings.Join(systemPackages(attestedPackages(t, w, reference)), "\n"))
		equal(t, name+": packages", len(theirs), want.packages)

		rpm := func(args ...string) string {
			return succeed(t, asRoot(t, "rpm", append([]string{"--root", root, "--dbpath", "/var/lib/rpm"}, args...)...))
		}
		equal(t, name+": rpm -qa", rpm("-qa"), want.rpms)
		equal(t, name+": a file's owner", rpm("-qf", "/opt/rpm/tool/v2/file"), "tool-2-1.noarch\n")
		equal(t, name+": a provider", rpm("-q", "--whatprovides", "tool-api"), "tool-2-1.noarch\n")
		equal(t, name+": rpm -V", rpm("-Va", "--nomtime", "--nouser", "--nogroup"), "")
		equal(t, name+": dpkg -l", run(t, "dpkg-query", "--admindir", root+"/var/lib/dpkg", "-W", "-f", "${db:Status-Abbrev}${Package} ${Version}\n"), want.debs)
		contains(t, run(t, "dpkg-query", "--admindir", root+"/var/lib/dpkg", "-L", "tool"), "/opt/deb/tool/v2/file")

		versions, _ := filepath.Glob(root + "/opt/*/tool/v*")
		equal(t, name+": folders of versions", strings.ReplaceAll(strings.Join(versions, " "), root, ""), "/opt/apk/tool/v2 /opt/deb/tool/v2 /opt/rpm/tool/v2")
		equal(t, name+": the configuration", read(t, root+"/etc/tool.deb"), want.config)
		equal(t, name+": names of the large file", run(t, "stat", "-c", "%h", root+"/opt/rpm/tool/large"), "2\n")
		rpm("-e", "tool")
	}
	equal(t, "a build from nothing", digests(w.build("--rebuild", "--no-cache")), digests(first))
}

func TestAnImageMustHoldWhatItsPackagesRequire(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "")
	write(t, w.path("app.spec"), "Name: app\nVersion: 1\nRelease: 1\nSummary: s\nLicense: MIT\n%description\n")
	makePackages(t, w.dir, "tool", "1", "library")
	makePackages(t, w.dir, "library", "1")
	for _, kind := range []string{"rpm", "deb", "apk"} {
		write(t, w.path("component.yaml"), "images: [{name: app, packages: [tool."+kind+"]}]\n")
		contains(t, w.fails("build", "--image", "--out", t.TempDir()), "[image-packages]", "library")
		write(t, w.path("component.yaml"), "images: [{name: app, packages: [tool."+kind+", library."+kind+"]}]\n")
		w.ok("build", "--image", "--out", t.TempDir())
	}
}

// systemPackages returns the URLs of the operating system's packages, without their qualifiers.
func systemPackages(purls []string) (found []string) {
	for _, purl := range purls {
		if strings.HasPrefix(purl, "pkg:rpm/") || strings.HasPrefix(purl, "pkg:deb/") || strings.HasPrefix(purl, "pkg:apk/") {
			purl, _, _ = strings.Cut(purl, "?")
			found = append(found, purl)
		}
	}
	slices.Sort(found)
	return found
}
