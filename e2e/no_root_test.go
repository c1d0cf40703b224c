//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// oneSpec returns a workspace with a.spec, whose %install runs in the build root, and which packs all that it installs.
func oneSpec(t *testing.T, preamble, install string) *workspace {
	t.Helper()
	w := newWorkspace(t, "")
	write(t, w.path("a.spec"), "Name: a\nVersion: 1\nRelease: 1%{?dist}\nSummary: A\nLicense: MIT\n"+preamble+
		"\n%description\nA.\n%install\ncd %{buildroot}\n"+install+"\n%files\n/*\n")
	return w
}

func TestWhatOnlyRpmbuildGeneratesStopsTheBuild(t *testing.T) {
	t.Parallel()
	const module = `printf 'package A;\nuse B::C;\n1;\n' > A.pm`
	const script = `printf '#!/usr/bin/perl\nuse strict;\n' > a; chmod 755 a`
	for _, c := range []struct{ name, preamble, install, lost, off string }{
		{"module", "", module, "perl(B::C)", "%undefine __perllib_requires\n%global __perllib_provides %{nil}"},
		{"excluded", "", module, "perl(A)", "%global __requires_exclude ^perl\n%global __provides_exclude_from [.]pm$"},
		{"script", "", script, "perl(strict)", "%global __perl_requires %{nil}"},
		{"by tag", "", script, "perl(strict)", "AutoReqProv: no"},
		{"own generator", "%global __script_requires echo made-up", "echo '#!/bin/sh' > a; chmod 755 a", "made-up", "AutoReq: no"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := oneSpec(t, c.preamble, c.install)
			theirs := rpmbuild(t, w, "a")
			contains(t, run(t, "rpm", "-qp", "--requires", "--provides", filepath.Join(theirs, packagesIn(t, theirs)[0])), c.lost)
			contains(t, w.fails("build", "--rpm"), "a.spec:", "caasrel does not", "buildRoots", "%{nil}")

			w = oneSpec(t, c.preamble+"\n"+c.off, c.install)
			w.ok("build", "--srpm")
			samePackages(t, w.path("dist/rpms"), rpmbuild(t, w, "a"))
			samePackages(t, w.path("dist/rpms"), rebuild(t, w.path("dist/srpms/a-1-1.src.rpm")))
		})
	}
}

func TestParityWithOptionalStepsOff(t *testing.T) {
	t.Parallel()
	tool(t, "pkg-config")
	for _, off := range []string{
		"%global __pkgconfig_requires %{nil}\n%undefine __python_requires\n%undefine __brp_remove_la_files",
		"%global __pkgconfig_path ^/opt/.*[.]pc$\n%global __desktop_path %{nil}\n%global __brp_remove_la_files %{nil}",
	} {
		w := packagingWorkspace(t, "modules")
		w.edit("modules.spec", "Name: modules", off+"\nName: modules")
		w.edit("modules.spec", "%dir /opt/modules", "%dir /opt/modules\n%{_libdir}/lib*")
		w.ok("build", "--srpm")
		samePackages(t, w.path("dist/rpms"), rpmbuild(t, w, "modules"))
		samePackages(t, w.path("dist/rpms"), rebuild(t, w.path("dist/srpms/modules-1.4-1.src.rpm")))
	}
}

func TestAReusedVersionGainsASourceRPMThatRebuildsIt(t *testing.T) {
	t.Parallel()
	tool(t, "pkg-config")
	registry, _ := startRegistry(t)
	w := packagingWorkspace(t, "modules")
	// What is published is not judged again, so only the first build needs --nodeps.
	w.edit("modules.spec", "License: MIT", "License: MIT\nBuildRequires: shapes-devel")
	keys := t.TempDir()
	w.ok("keygen", "--out", keys)
	build := []string{"build", "--rpm", "--image", "--registry", registry + "/caas", "--key", keys + "/cosign.key"}
	w.ok(append(build, "--name", "first", "--nodeps")...)
	contains(t, w.ok(append(build, "--srpm", "--no-cache", "--out", "later", "--name", "second")...), "reused")
	samePackages(t, w.path("later/rpms"), rebuild(t, w.path("later/srpms/modules-1.4-1.src.rpm")))
}

// The library is a stand-in, so that the test holds whichever glibc the machine has.
const needsGlibc230 = `echo 'int newer(void) { return 0; }' > %{_builddir}/c.c
echo 'GLIBC_2.30 { global: newer; };' > %{_builddir}/c.map
gcc -shared -fPIC -nostdlib -Wl,-soname,libc.so.6,--version-script=%{_builddir}/c.map -o %{_builddir}/c.so %{_builddir}/c.c
echo 'int newer(void); int _start(void) { return newer(); }' | gcc -nostdlib -o program -xc - -xnone %{_builddir}/c.so`

func TestAProgramMustStartOnItsDistribution(t *testing.T) {
	t.Parallel()
	tool(t, "gcc")
	const refusal = "/program needs glibc 2.30, and el8 has 2.28"
	w := oneSpec(t, "", needsGlibc230)
	w.ok("build", "--rpm", "--dist", "el9")
	contains(t, run(t, "rpm", "-qp", "--requires", w.path("dist/rpms/el9/"+packagesIn(t, w.path("dist/rpms/el9"))[0])), "GLIBC_2.30")
	w.ok("build", "--rpm")
	contains(t, w.fails("build", "--rpm", "--dist", "el9,el8"), "a.spec:", refusal, "buildRoots")
	contains(t, w.fails("build", "--rpm", "-D", "dist .el8_10"), refusal)
	contains(t, w.fails("build", "--rpm", "--dist", "fc30"), "fc30 has 2.29")
	w.ok("build", "--rpm", "--dist", "el8", "-D", "_newer_glibc_terminate_build 0")

	// Only the request tells the distribution, and the cache has the build for none.
	w.edit("a.spec", "1%{?dist}", "1\nAutoReq: no")
	w.ok("build", "--rpm")
	contains(t, w.fails("build", "--rpm", "--dist", "el8"), refusal)
	w.edit("a.spec", "Release: 1", "Release: 1.el8")
	contains(t, w.fails("build", "--rpm"), refusal)
	w.edit("a.spec", "1.el8", "0.1.fc21ab3")
	w.ok("build", "--rpm")

	oneSpec(t, "", needsGlibc230+"\ncp %{_builddir}/c.so libc.so.6").ok("build", "--rpm", "--dist", "el8")
}

func TestBuildRequiresAreAskedOfTheRPMDatabase(t *testing.T) {
	t.Parallel()
	// A toolchain of its own holds the database, since the machine's must not change.
	prefix := t.TempDir()
	write(t, prefix+"/bin/rpm", "#!/bin/sh\ncp -R "+prefix+"/db \"$TMPDIR\" && exec "+tool(t, "rpm")+" --dbpath \"$TMPDIR/db\" \"$@\"\n")
	must(t, os.Chmod(prefix+"/bin/rpm", 0o755))
	installed := oneSpec(t, "Provides: shapes-devel = 2.1-3\nProvides: shapes-data", "touch a")
	installed.edit("a.spec", "Name: a", "Name: rpm")
	installed.ok("build", "--rpm", "--dist", "el9")
	succeed(t, asRoot(t, "rpm", "-i", "--justdb", "--dbpath", prefix+"/db", installed.path("dist/rpms/el9/"+packagesIn(t, installed.path("dist/rpms/el9"))[0])))

	for _, c := range []struct{ needs, dist, refusal string }{
		{"shapes-devel >= 2.1, shapes-data, systemd-rpm-macros, sed", "el9", ""},
		{"shapes-devel > 2.1", "el9", "it has version 2.1-3"},
		{"shapes-devel", "el10", "it has that of el9, and the package is for el10"},
		{"shapes-fonts", "el9", "no installed RPM provides it"},
	} {
		w := oneSpec(t, "BuildRequires: "+c.needs, "touch a")
		w.env = append(w.env, "PATH="+prefix+"/bin:"+os.Getenv("PATH"))
		if c.refusal == "" {
			o := execute(t, w.command("build", "--rpm", "--dist", c.dist))
			equal(t, o.all(), o.code == 0 && !strings.Contains(o.all(), "warning"), true)
			continue
		}
		contains(t, w.fails("build", "--rpm", "--dist", c.dist), "a.spec:6", c.refusal)
		w.ok("build", "--rpm", "--dist", c.dist, "--nodeps")
	}
}

func TestTheStockProgramsStartOnTheOldestDistribution(t *testing.T) {
	t.Parallel()
	contains(t, stock(t).ok("build", "kubernetes", "--rpm", "--dist", "el8"), ".el8.")
}
