//go:build e2e

package e2e

import (
	"os"
	"strings"
	"testing"
)

const packagedSpec = `Name: tool
Epoch: 2
Version: 1
Release: 3
Summary: s
License: MIT
BuildArch: noarch
%description
%install
cp -a %{_sourcedir}/root/usr %{buildroot}
%post
exit 1
%files
/usr
`

// The packages come from rpmbuild and dpkg-deb, and the archives from tar.
func TestPackagesAndArchivesOfOtherTools(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "")
	write(t, w.path("app.spec"), "Name: app\nVersion: 1\nRelease: 1\nSummary: s\nLicense: MIT\n%description\n")
	made := t.TempDir()
	root := made + "/root"
	write(t, root+"/usr/bin/tool", "a tool\n")
	write(t, root+"/usr/share/empty file", "")
	must(t, os.Link(root+"/usr/bin/tool", root+"/usr/bin/alias"))
	must(t, os.Symlink("tool", root+"/usr/bin/link"))
	write(t, made+"/tool.spec", packagedSpec)
	run(t, "rpmbuild", "-bb", "-D", "_topdir "+made, "-D", "_sourcedir "+made, "-D", "_rpmdir "+w.dir, "-D", "_rpmfilename tool.rpm", made+"/tool.spec")
	write(t, root+"/DEBIAN/control", "Package: tool\nVersion: 2:1-3\nArchitecture: all\nMaintainer: m\nDescription: d\n")
	must(t, os.Chmod(root+"/DEBIAN", 0o755))
	lines := []string{"packages: tool.rpm"}
	for _, format := range []string{"xz", "zstd", "none"} {
		run(t, "dpkg-deb", "--root-owner-group", "-Z"+format, "--build", root, w.path(format+".deb"))
		lines = append(lines, "packages: "+format+".deb")
	}
	for _, name := range []string{"a.tar", "a.tar.bz2", "a.tar.xz", "a.tar.zst"} {
		run(t, "tar", "-caf", w.path(name), "-C", root, "usr")
		lines = append(lines, "files: {src: "+name+", dst: /, unpack: true}")
	}
	for _, line := range lines {
		write(t, w.path("component.yaml"), "images:\n- name: app\n  "+line+"\n")
		out := t.TempDir()
		w.ok("build", "--out", out)
		must(t, os.RemoveAll(w.path("releases")))
		run(t, "umoci", "raw", "unpack", "--rootless", "--image", out+"/oci:app:1-1", out+"/root")
		got := strings.Fields(run(t, "find", out+"/root/usr", "-printf", "%y\n"))
		equal(t, line+": entries", len(got), 7)
		equal(t, line+": the empty file", read(t, out+"/root/usr/share/empty file"), "")
		for _, name := range []string{"tool", "alias", "link"} {
			equal(t, line+": "+name, read(t, out+"/root/usr/bin/"+name), "a tool\n")
		}
		equal(t, line+": hard links", run(t, "stat", "-c", "%h", out+"/root/usr/bin/alias"), "2\n")
	}
}
