//go:build e2e

package e2e

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// packagingWorkspace holds one spec of testdata/packaging, and the sources that
// are not kept in git.
func packagingWorkspace(t *testing.T, name string) *workspace {
	t.Helper()
	if name == "node-agent" {
		w := newWorkspace(t, "")
		write(t, w.path("node-agent.spec"), read(t, testdata("packaging", "node-agent.spec")))
		return w
	}
	w, tree := newWorkspace(t, testdata("packaging", name)), t.TempDir()
	if name == "reader" || name == "modules" {
		return w
	}
	if name == "payload" {
		noise := make([]byte, 3<<19+1)
		_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
		write(t, w.path("large.bin"), string(noise))
		return w
	}
	for file, text := range map[string]string{
		"greeter/greet.c":       "const char *greeting(void) { return \"helo\"; }\n",
		"greeter/main.c":        "int puts(const char *); const char *greeting(void);\nint main(void) { puts(greeting()); }\n",
		"greeter/greet.map":     "GREET_1 { global: greeting; local: *; };\n",
		"greeter/README":        "Greets.\n",
		"greeter/LICENSE":       "MIT\n",
		"extras/news.txt":       "None.\n",
		"extras/examples/a.cfg": "loud = no\n",
	} {
		write(t, filepath.Join(tree, file), text)
	}
	run(t, "tar", "-C", tree, "-czf", w.path("greeter.tar.gz"), "greeter")
	run(t, "tar", "-C", tree, "-cJf", w.path("extras.tar.xz"), "extras")
	return w
}

// rpmbuild builds a spec as on a Fedora host that neither strips nor links build
// IDs, and returns the folder of the packages.
func rpmbuild(t *testing.T, w *workspace, name string) string {
	t.Helper()
	top := t.TempDir()
	macros := regexp.MustCompile(`(?m)^%(systemd_|_unitdir|_docdir_fmt)(.*\\\n)*.*\n`).FindAllString(read(t, "../spec/internal/macro/standard.macros"), -1)
	write(t, filepath.Join(top, ".rpmmacros"), strings.Join(append(macros,
		"%_topdir "+top, "%_tmppath "+top, "%_sourcedir "+w.dir, "%_rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm",
		"%_lib lib64", "%_buildshell /bin/bash", "%_build_id_links none", "%__os_install_post bash /usr/lib/rpm/brp-compress; %{?__brp_remove_la_files}", ""), "\n"))
	cmd := judge(t, "rpmbuild", append(readerOptions(name, "--load="+w.path("site.macros")), "-bb", w.path(name+".spec"))...)
	cmd.Env = append(cmd.Env, "HOME="+top)
	succeed(t, cmd)
	return filepath.Join(top, "RPMS")
}

// readerOptions are for the one spec that takes options.
func readerOptions(name, macros string) []string {
	if name != "reader" {
		return nil
	}
	return []string{macros, "--with", "extras", "--without", "manual"}
}

func packagesIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(dir, "*.rpm"))
	if len(paths) == 0 {
		t.Fatalf("%s has no package", dir)
	}
	for _, path := range paths {
		names = append(names, filepath.Base(path))
	}
	return names
}

var parityQueries = []string{
	"--dump", "--requires", "--provides", "--conflicts", "--obsoletes", "--recommends", "--suggests", "--supplements", "--enhances",
	"--scripts", "--triggers", "--filetriggers", "--changelog",
	"--qf=%{NEVRA}\n%{SUMMARY}\n%{DESCRIPTION}\n%{LICENSE}\n%{URL}\n%{GROUP}\n%{SOURCERPM}\n%{SIZE}\n",
	"--qf=[%{FILENAMES} flags=%{FILEFLAGS} verify=%{FILEVERIFYFLAGS:hex} links=%{FILENLINKS} lang=%{FILELANGS}\n]",
	"--qf=%{VENDOR}\n%{PACKAGER}\n%{DISTRIBUTION}\n%{DISTURL}\n%{DISTTAG}\n%{BUGURL}\n%{MODULARITYLABEL}\n%{TRANSLATIONURL}\n%{UPSTREAMRELEASES}\n",
	"--qf=[%{ORDERNAME} %{ORDERFLAGS} %{ORDERVERSION}\n]",
	"--qf=[%{FILECAPS}\n]",
	"--qf=[%{REQUIRENAME} %{REQUIREFLAGS:hex}\n][%{PROVIDENAME} %{PROVIDEFLAGS:hex}\n]",
	"--qf=%{POSTTRANSFLAGS}\n[%{FILETRIGGERPRIORITIES}\n][%{TRANSFILETRIGGERPRIORITIES}\n][%{CHANGELOGTIME}\n]",
}

// answer is what rpm says of a package, less file times and rpmlib().
func answer(t *testing.T, query, file string) string {
	t.Helper()
	text := run(t, "rpm", "-qp", query, file)
	if query == "--dump" {
		return regexp.MustCompile(` \d+( [0-9a-f]{64} )`).ReplaceAllString(text, "$1")
	}
	return regexp.MustCompile(`(?m)^rpmlib\(.*\n`).ReplaceAllString(text, "")
}

func linesOnlyIn(text, other string) string {
	others := strings.Split(other, "\n")
	return strings.Join(slices.DeleteFunc(strings.Split(text, "\n"), func(l string) bool { return slices.Contains(others, l) }), "\n")
}

func TestParityWithRpmbuild(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"node-agent", "greeter", "hooks", "payload", "reader", "modules"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name == "greeter" {
				tool(t, "gcc")
			}
			if name == "modules" {
				tool(t, "pkg-config")
			}
			w := packagingWorkspace(t, name)
			theirs, ours := rpmbuild(t, w, name), w.path("dist/rpms")
			w.ok(append([]string{"build", "--rpm"}, readerOptions(name, "--macros=site.macros")...)...)
			files := packagesIn(t, theirs)
			equal(t, "packages", strings.Join(packagesIn(t, ours), " "), strings.Join(files, " "))
			for _, file := range files {
				for _, query := range parityQueries {
					if got, want := answer(t, query, filepath.Join(ours, file)), answer(t, query, filepath.Join(theirs, file)); got != want {
						t.Errorf("%s differs in %q\nonly caasrel:\n%s\nonly rpmbuild:\n%s", file, query, linesOnlyIn(got, want), linesOnlyIn(want, got))
						t.Logf("caasrel:  %q\nrpmbuild: %q", got, want)
					}
				}
			}
		})
	}
}

func TestParityWithGeneratorsOff(t *testing.T) {
	t.Parallel()
	tool(t, "gcc")
	for _, off := range []string{
		"%global __elf_requires %{nil}",
		"%define _use_internal_dependency_generator 0\n%define __find_requires %{nil}\n%define __find_provides %{nil}",
	} {
		w := packagingWorkspace(t, "greeter")
		write(t, w.path("greeter.spec"), off+"\n"+read(t, w.path("greeter.spec")))
		theirs := rpmbuild(t, w, "greeter")
		w.ok("build", "--rpm")
		for _, file := range packagesIn(t, theirs) {
			for _, query := range []string{"--requires", "--provides"} {
				equal(t, off+" "+query, answer(t, query, w.path("dist/rpms/"+file)), answer(t, query, filepath.Join(theirs, file)))
			}
		}
	}
}

func TestParityOfPayloads(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, define, compressor string }{
		{"default", "dist .el9", "zstd"},
		{"el7", "dist .el7", "xz"},
		{"gzip", "_binary_payload w9.gzdio", "gzip"},
		{"plain", "_binary_payload w.ufdio", "gzip"}, // rpm reads plain data with its gzip reader.
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w, root := packagingWorkspace(t, "payload"), t.TempDir()
			w.ok("build", "--rpm", "-D", c.define)
			file := w.path("dist/rpms/" + packagesIn(t, w.path("dist/rpms"))[0])
			equal(t, "compressor", run(t, "rpm", "-qp", "--qf=%{PAYLOADCOMPRESSOR}", file), c.compressor)
			contains(t, run(t, "rpm", "-K", file), "digests OK")
			large := read(t, w.path("large.bin"))
			equal(t, "rpm2cpio gives the large file", strings.Contains(run(t, "rpm2cpio", file), large), true)
			succeed(t, asRoot(t, "rpm", "-i", "--root", root, file))
			equal(t, "rpm -V", execute(t, asRoot(t, "rpm", "-V", "--root", root, "payload")), outcome{})
			for link, target := range map[string]string{"z-linked": "linked", "m-small": "a-small", "y-small": "a-small", "empty-too": "empty"} {
				a, err := os.Stat(filepath.Join(root, "opt/payload", link))
				must(t, err)
				b, err := os.Stat(filepath.Join(root, "opt/payload", target))
				must(t, err)
				equal(t, link+" is a hard link", os.SameFile(a, b), true)
			}
		})
	}
}

func TestParityOfRefusals(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, old, replacement, ours, theirs string }{
		{"missing", "%{_bindir}/agentctl\n%dir", "%{_bindir}/agentctl\n/usr/bin/absent\n%dir", "/usr/bin/absent is listed, but was not installed", "File not found"},
		{"unlisted", "%{_bindir}/agentctl\n%dir", "%dir", "installed, but not listed", "Installed (but unpackaged)"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := packagingWorkspace(t, "node-agent")
			w.edit("node-agent.spec", c.old, c.replacement)
			contains(t, w.fails("build", "--rpm"), "node-agent.spec:", c.ours)
			o := execute(t, judge(t, "rpmbuild", "-bb", "-D", "_topdir "+t.TempDir(), w.path("node-agent.spec")))
			equal(t, "rpmbuild's exit code", o.code, 1)
			contains(t, o.all(), c.theirs)
		})
	}
}

func TestParityOfSteeringTagsAndMacros(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, testdata("packaging", "steered"))
	theirs := rpmbuild(t, w, "steered")
	w.ok("build", "--srpm")
	samePackages(t, w.path("dist/rpms"), theirs)
	for _, file := range packagesIn(t, theirs) {
		for _, language := range []string{"C", "de", "fr"} {
			ask := func(dir string) string {
				cmd := judge(t, "rpm", "-qp", "--qf=%{BUILDHOST} %{SUMMARY} %{DESCRIPTION}", filepath.Join(dir, file))
				cmd.Env = append(cmd.Env, "LANGUAGE="+language)
				return succeed(t, cmd)
			}
			equal(t, file+" in "+language, ask(w.path("dist/rpms")), ask(theirs))
		}
	}

	source := w.path("dist/srpms/steered-1-1.nosrc.rpm")
	equal(t, "the source RPM", run(t, "rpm", "-qp", "--qf=%{LICENSE} %{NOSOURCE}[ %{FILENAMES}]", source), "MIT AND ISC 2 site.conf steered.spec")
	// Whoever rebuilds it brings the withheld file.
	top := t.TempDir()
	write(t, filepath.Join(top, "SOURCES/licensed.bin"), read(t, w.path("licensed.bin")))
	samePackages(t, w.path("dist/rpms"), rebuild(t, source, "-D", "_sourcedir "+top+"/SOURCES"))
}

func TestNoSourceStaysOutOfTheFolderArchive(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "")
	write(t, w.path("blobs/licensed.bin"), "not to be passed on\n")
	write(t, w.path("a.spec"), "Name: a\nVersion: 1\nRelease: 1\nSummary: A\nLicense: MIT\n"+
		"Source0: a-1.tar\nSource1: blobs/licensed.bin\nNoSource: 1\n%description\nA.\n%prep\n%setup -q\nls %{_sourcedir}\n%files\n")
	w.ok("build", "--srpm")
	files := t.TempDir()
	run(t, "rpm", "-i", "-D", "_sourcedir "+files, "-D", "_specdir "+files, "--dbpath", t.TempDir(), w.path("dist/srpms/a-1-1.nosrc.rpm"))
	for _, archive := range []string{"a-1.tar", "a-sourcedir.tar.gz"} {
		listed := run(t, "tar", "-tf", filepath.Join(files, archive))
		contains(t, listed, "a.spec")
		equal(t, archive+" holds it", strings.Contains(listed, "licensed.bin"), false)
	}
}
