//go:build e2e

package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"go.yaml.in/yaml/v3"
)

const (
	inputSpec     = "components/app/app.spec"
	inputManifest = "components/app/component.yaml"
	inputTemplate = "components/app/image.yaml.in"
)

// inputWorkspace returns the small workspace, with accents in each kind of file.
func inputWorkspace(t *testing.T) *workspace {
	t.Helper()
	w := newWorkspace(t, testdata("small"))
	w.edit(inputSpec, "A small component", "Un composant très réduit")
	w.edit(inputSpec, "Release Team", "Équipe de publication")
	w.edit(inputManifest, "    files:", "    labels:\n      owner: équipe\n    files:")
	w.edit(inputTemplate, "app_image:", "app_city: [[ site.city ]]\napp_image:")
	write(t, w.path("caasrel.yaml"), "version: 1\nvalues:\n  site:\n    city: Zürich\n")
	write(t, w.path("hosts.ini"), "[web]\nweb-1 room='Salle à manger' rack=7\n")
	write(t, w.path("hosts.yaml"), "web:\n  hosts:\n    web-1:\n      room: Salle à manger\n      rack: 7\n")
	write(t, w.path("motd.j2"), "{% if rack == 7 %}\nÀ bientôt, {{ room }}\n{% endif %}\n")
	return w
}

// inputResult is all that a user gets from a workspace.
func inputResult(t *testing.T, w *workspace) string {
	t.Helper()
	record, root := w.build(), t.TempDir()
	rpm := w.path("dist/" + record.RPMs()[0].File)
	installRPMs(t, root, "-i", rpm)
	return strings.Join([]string{
		record.Images()[0].Digest,
		run(t, "rpm", "-qp", "--changelog", "--qf", "%{NEVRA} %{SUMMARY}\n%{DESCRIPTION}\n[%{FILENAMES} %{FILEMODES:octal} %{FILEFLAGS}\n]", rpm),
		read(t, root+"/etc/app/settings.txt"),
		// A template's last line ends as its author left it.
		strings.TrimSuffix(read(t, root+"/usr/share/app/image.yaml"), "\n"),
		strings.TrimSuffix(w.ok("render", "app"), "\n"),
		w.ok("render", "--file", "motd.j2", "-i", "hosts.ini", "--host", "web-1"),
		w.ok("render", "--file", "motd.j2", "-i", "hosts.yaml", "--host", "web-1"),
	}, "\n")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	want := inputResult(t, inputWorkspace(t))
	contains(t, want, "très réduit", "Équipe de publication", "app_city: Zürich", "À bientôt, Salle à manger")
	tabs := map[string]*strings.Replacer{
		".spec": strings.NewReplacer(": ", ":\t", " /etc", "\t/etc", "%autosetup", "%autosetup\t-p1"),
		".yaml": strings.NewReplacer("  ", "\t", ": ", ":\t"),
		".ini":  strings.NewReplacer(" r", "\tr"),
		".in":   strings.NewReplacer("[[ ", "[[\t"),
		".j2":   strings.NewReplacer("{% ", "{%\t"),
	}
	for _, habits := range []string{"crlf", "bom", "unended", "tabs", "crlf+bom+unended+tabs"} {
		t.Run(habits, func(t *testing.T) {
			w, home := inputWorkspace(t), filepath.Join(t.TempDir(), "Mes données (été)")
			for _, name := range []string{inputSpec, inputManifest, inputTemplate, "caasrel.yaml", "hosts.ini", "hosts.yaml", "motd.j2"} {
				text := read(t, w.path(name))
				if strings.Contains(habits, "tabs") {
					text = tabs[filepath.Ext(name)].Replace(text)
				}
				if strings.Contains(habits, "unended") {
					text = strings.TrimSuffix(text, "\n")
				}
				if strings.Contains(habits, "crlf") {
					text = strings.ReplaceAll(text, "\n", "\r\n")
				}
				if strings.Contains(habits, "bom") {
					text = "\ufeff" + text
				}
				write(t, w.path(name), text)
			}
			must(t, os.MkdirAll(home+"/tmp é", 0o755))
			must(t, os.Rename(w.dir, home+"/dépôt 1"))
			w.dir, w.env = home+"/dépôt 1", append(w.env, "TMPDIR="+home+"/tmp é", "CAASREL_CACHE="+home+"/cache à part")
			equal(t, "the result", inputResult(t, w), want)
		})
	}
}

func TestUnquotedNumbersMeanWhatWasTyped(t *testing.T) {
	t.Parallel()
	build := func(quote string) string {
		w := newWorkspace(t, testdata("small"))
		typed := strings.NewReplacer("'", quote).Replace
		write(t, w.path("caasrel.yaml"), typed("macros: {series: '1.30'}\nvalues: {series: '1.30', mode: '0755'}\n"))
		write(t, w.path(inputTemplate), "[[ series ]] [[ mode ]] [[ set ]]\n")
		w.edit(inputSpec, "Version: 1.0.0", "Version: %{series}")
		w.edit(inputManifest, "name: app", typed("name: app\n    tag: '1.30'"))
		w.edit(inputManifest, ".txt}", typed(".txt, mode: '0755'}"))
		record := w.build("--set", "set=1.10")
		equal(t, "the version and tag", record.Components[0].Version+" "+record.Images()[0].Tag, "1.30 1.30")
		equal(t, "the values", w.ok("render", "app", "--set", "set=1.10"), "1.30 0755 1.10\n")
		return record.Images()[0].Digest
	}
	equal(t, "the image", build(""), build(`"`))
}

func TestChangelogMessageStaysText(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, testdata("small"))
	lines := []string{`100% of "%{name}", it's %(echo no) and %%`, "%files", `* a star, \%{ and a backslash \`, "# déjà vu, $HOME and `id`"}
	w.ok("bump", "app", "-m", strings.Join(lines, "\n"))
	rpm := w.path("dist/" + w.build("--rpm").RPMs()[0].File)
	contains(t, run(t, "rpm", "-qp", "--changelog", rpm), " - 1.0.0-2\n- "+strings.Join(lines, "\n- ")+"\n\n* ", "- First release")
}

func TestSetValueStaysOneString(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "")
	w.ok("init")
	for _, value := range []string{
		`it's "quoted": yes # no`, "one\ncluster_domain: two\n---\n", `- [a, {b: *c}] \n`, "no", "1.30", "é 🚀\t\u2028\x7f", "[[ 1 ]] [% if %]", "{{ vip }}",
	} {
		files := decode[map[string]string](t, w.ok("render", "kubernetes", "--no-digests", "--json", "--set", "loadBalancer.host="+value))
		var defaults variables
		must(t, yaml.Unmarshal([]byte(files["kubernetes/ansible/roles/kube_master/defaults/main.yaml"]), &defaults))
		equal(t, "the host", defaults["control_plane_host"], any(value))
		equal(t, "the domain", defaults["cluster_domain"], any("cluster.local"))
	}
	// What is in {{ }} is left for Ansible.
	host := decode[variables](t, w.ok("render", "kubernetes", "--no-digests", "--json", "-i", testdata("inventory/hosts.ini"), "--host", "master-1",
		"--set", "loadBalancer.host={{ vip }}", "--set", "loadBalancer.listenPort={{ port }}", "-e", "vip=api.example.com port=443"))
	equal(t, "the endpoint", fmt.Sprint(host["control_plane_host"], ":", host["control_plane_port"]), "api.example.com:443")

	for _, setting := range []string{"listenPort=https", "listenPort=", "destinationPort=6443\n  bind :22", "destinationPort=NaN", "extraTargets=443"} {
		o := execute(t, w.command("render", "kubernetes", "--no-digests", "--set", "loadBalancer."+setting))
		equal(t, setting+": the exit code", o.code, 2)
		contains(t, o.stderr, "must be a", "hint:")
	}
	write(t, w.path("site.yaml"), "loadBalancer:\n  listenPort: https\n")
	contains(t, w.fails("render", "kubernetes", "--no-digests", "--values", "site.yaml"), "site.yaml:2: loadBalancer.listenPort must be a number")
}

func inputSparse(w *workspace, name string) {
	write(w.t, w.path(name), "")
	must(w.t, os.Truncate(w.path(name), 4<<30))
}

// inputSwollenArchive returns the start of an archive that declares 8 GiB.
func inputSwollenArchive(t *testing.T) string {
	var out bytes.Buffer
	packed := gzip.NewWriter(&out)
	must(t, tar.NewWriter(packed).WriteHeader(&tar.Header{Name: "layer.tar", Size: 8 << 30}))
	must(t, packed.Close())
	return out.String()
}

// Other tests would raise this process's peak, and with it the cap, so none runs beside this one.
func TestLimitsAreRefusedInLittleMemory(t *testing.T) {
	const capKiB = 512 << 10
	macros, aliases := "%define m0 "+strings.Repeat("x", 64)+"\n", "values:\n  a0: &a0 [x, x]\n"
	for i := range 40 {
		macros += fmt.Sprintf("%%define m%d %%{m%d}%%{m%[2]d}\n", i+1, i)
		aliases += fmt.Sprintf("  a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	file := func(name, text string) func(*workspace) {
		return func(w *workspace) { write(w.t, w.path(name), text) }
	}
	inSpec := func(old, text string) func(*workspace) {
		return func(w *workspace) { w.edit(inputSpec, old, text) }
	}
	for _, c := range []struct {
		name    string
		prepare func(*workspace)
		want    string
	}{
		{"spec size", func(w *workspace) { inputSparse(w, inputSpec) }, `app.spec: .*16 MiB`},
		{"YAML size", func(w *workspace) { inputSparse(w, "caasrel.yaml") }, `caasrel.yaml: .*16 MiB`},
		{"template size", func(w *workspace) { inputSparse(w, inputTemplate) }, `image.yaml.in: .*16 MiB`},
		{"file list size", inSpec("\n%files", tool(t, "truncate")+" -s 4G list\n%files -f list"), `app.spec:18: .*16 MiB`},
		{"macro depth", inSpec("License: MIT", "%define a %{a}\nLicense: %{a}"), `app.spec:6: .*64 levels`},
		{"macro expansion", inSpec("License: MIT", macros+"License: %{m40}"), `app.spec:46: .*64 MiB`},
		{"include depth", inSpec("License: MIT", "%include app.spec"), `app.spec:\d+: `},
		{"YAML aliases", file("caasrel.yaml", aliases), `caasrel.yaml:1: .*limit`},
		{"YAML values", file("caasrel.yaml", "passEnv: ["+strings.Repeat("a,", 7<<20)+"]"), `caasrel.yaml: .*limit`},
		{"template recursion", file(inputTemplate, "[% macro m() %][[ m() ]][% endmacro %][[ m() ]]"), `image.yaml.in:1: .*limit of 200`},
		{"template output", file(inputTemplate, "[% for i in range(99999) %][[ 'x' * 99999 ]][% endfor %]"), `image.yaml.in:1: .*limit`},
		{"template steps", file(inputTemplate, "[% for i in range(9999) %][% for j in range(9999) %][% endfor %][% endfor %]"), `image.yaml.in:1: .*limit`},
		{"template values", file(inputTemplate, "[% set l = [] %][% for i in range(99) %][% set _ = l.append('x' * 9999999) %][% endfor %]"), `image.yaml.in:1: .*limit`},
		{"archive expansion", func(w *workspace) {
			write(w.t, w.path("components/app/app.tgz"), inputSwollenArchive(w.t))
			write(w.t, w.path(inputManifest), "images:\n  - {name: app, archive: app.tgz}\n")
			w.edit(inputSpec, "image.yaml %", "settings.txt %")
		}, `component.yaml:2: .*200 times`},
		{"source size", func(w *workspace) { inputSparse(w, "components/app/disk.img") }, `app.spec:6: disk.img .*4 GiB`},
		{"installed size", inSpec("\n%files", tool(t, "truncate")+" -s 4G %{buildroot}/usr/share/app/disk.img\n%files"), `app.spec:18: /usr/share/app/disk.img .*4 GiB`},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t, testdata("small"))
			c.prepare(w)
			cmd := w.command("build")
			if o := execute(t, cmd); o.code != 1 || !regexp.MustCompile(c.want+`.*\n +hint: `).MatchString(o.stderr) {
				t.Errorf("exit %d, want 1 with %q and a hint:\n%.2000s", o.code, c.want, o.all())
			}
			// Linux starts a child's peak at its parent's.
			var own syscall.Rusage
			must(t, syscall.Getrusage(syscall.RUSAGE_SELF, &own))
			if peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss; peak > max(capKiB, own.Maxrss) {
				t.Errorf("it took %d MiB", peak>>10)
			}
		})
	}
}
