package main

import (
	"archive/tar"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// cacheCase is a spec whose RPM depends on one input. @OUT@ stands for a folder outside the workspace.
type cacheCase struct {
	name, preamble, install, tail string
	// set gives the input a value.
	set func(c *cacheTrial, value string)
	// input is its name in a refusal.
	input string
	// sandbox is the setting that the spec needs, if any.
	sandbox string
}

type cacheTrial struct {
	*testing.T
	dir       string
	env, args []string
}

func (c *cacheTrial) check(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *cacheTrial) write(name, text string) {
	path := filepath.Join(c.dir, name)
	c.check(os.MkdirAll(filepath.Dir(path), 0o755))
	c.check(os.WriteFile(path, []byte(strings.ReplaceAll(text, "@OUT@", c.dir+"/out")), 0o755))
}

func (c *cacheTrial) link(name, target string) {
	_ = os.Remove(filepath.Join(c.dir, name))
	c.check(os.Symlink(target, filepath.Join(c.dir, name)))
}

// build returns the RPM, and how often the scripts have run with the cache so far.
func (c *cacheTrial) build(flags ...string) (rpm []byte, runs int) {
	c.Helper()
	out := c.TempDir()
	if said, ok := c.tryBuild(out, flags...); !ok {
		c.Fatal(said)
	}
	c.check(os.RemoveAll(c.dir + "/ws/releases"))
	rpm, err := os.ReadFile(out + "/rpms/a-1-1.noarch.rpm")
	c.check(err)
	logs, _ := filepath.Glob(c.dir + "/cache/folders/*/runs")
	log, err := os.ReadFile(logs[0])
	c.check(err)
	return rpm, len(log)
}

func (c *cacheTrial) tryBuild(out string, flags ...string) (said string, ok bool) {
	return c.run(slices.Concat([]string{"env", "OUT=" + c.dir + "/out", "caasrel", "build", "--out", out}, c.args, flags)...)
}

func (c *cacheTrial) wantRefusal(text string, flags ...string) {
	c.Helper()
	if said, ok := c.tryBuild(c.TempDir(), flags...); ok || !strings.Contains(said, text) {
		c.Errorf("want a refusal with %q, got\n%s", text, said)
	}
}

func inFile(name, format string) func(*cacheTrial, string) {
	return func(c *cacheTrial, value string) { c.write(name, strings.ReplaceAll(format, "@VALUE@", value)) }
}

func inVariable(c *cacheTrial, value string) { c.env = []string{"FLAVOUR=" + value} }

func inMacro(name string) func(*cacheTrial, string) {
	return func(c *cacheTrial, value string) { c.args = []string{"-D", name + " " + value} }
}

// beside has a file in the component, and the value elsewhere.
func beside(name, text string, set func(*cacheTrial, string)) func(*cacheTrial, string) {
	return func(c *cacheTrial, value string) {
		c.write("ws/"+name, text)
		set(c, value)
	}
}

func behindLink(c *cacheTrial, value string) {
	c.write("out/f", value)
	c.link("ws/f", c.dir+"/out/f")
}

func behindArchivedLink(c *cacheTrial, value string) {
	c.write("out/f", value)
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	c.check(w.WriteHeader(&tar.Header{Name: "f", Typeflag: tar.TypeSymlink, Linkname: c.dir + "/out/f"}))
	c.check(w.Close())
	c.write("ws/links.tar", archive.String())
}

// inNameBytes names a file with bytes that are not UTF-8.
func inNameBytes(c *cacheTrial, value string) {
	name := []byte(value)
	for i := range name {
		name[i] |= 0xc0
	}
	c.check(os.RemoveAll(c.dir + "/ws/data"))
	c.write("ws/data/"+string(name), "")
}

var outside = inFile("out/f", "@VALUE@")

// readsOutside is a case that takes the file f from outside the workspace.
func readsOutside(name, install, tail string, set func(*cacheTrial, string)) cacheCase {
	return cacheCase{name: name, install: install, tail: tail, set: set, input: "sandbox.read ../out", sandbox: "{read: [../out]}"}
}

var cacheCases = []cacheCase{
	{name: "own file", install: "cp f $D", set: inFile("ws/f", "@VALUE@"), input: "f"},
	{name: "link's target", install: "cp -P f $D", set: func(c *cacheTrial, value string) { c.link("ws/f", value) }, input: "f"},
	{name: "bytes of a name", install: "ls data >$D/f", set: inNameBytes, input: "data/"},
	{name: "variable", install: "echo ${FLAVOUR:-none} >$D/f", set: inVariable, input: "$FLAVOUR"},
	{name: "variable in a macro", install: "echo %{getenv:FLAVOUR} >$D/f", set: inVariable, input: "$FLAVOUR"},
	{name: "variable in a command", install: "echo %(echo $FLAVOUR) >$D/f", set: inVariable, input: "%(echo $FLAVOUR)"},
	{name: "variable in a scriptlet's file", tail: "%post -f post", set: beside("post", "echo %{getenv:FLAVOUR}", inVariable), input: "$FLAVOUR"},
	{name: "macro", install: "echo %{flavour} >$D/f", set: inMacro("flavour"), input: "macro flavour"},
	{name: "macro behind a variable", install: "echo $RPM_OPT_FLAGS >$D/f", set: inMacro("optflags"), input: "macro optflags"},
	{name: "macro in a list", install: "touch $D/f", tail: "%files -f list", set: beside("list", "%attr(-,%{owner},-) /opt/a/f", inMacro("owner")), input: "macro owner"},
	{
		name: "macro that steers packing", install: "seq 999 >$D/f", input: "macro _binary_payload",
		set: func(c *cacheTrial, value string) {
			inMacro("_binary_payload")(c, map[byte]string{'a': "w.ufdio", 'b': "w9.gzdio"}[value[0]])
		},
	},
	{name: "include", preamble: "%include @OUT@/f", set: inFile("out/f", "Vendor: @VALUE@\n"), input: "../out/f"},
	{
		name: "embedded template", preamble: "Source1: users", tail: "%pre\n%sysusers_create_compat %{SOURCE1}", input: "users",
		set: beside("users", "u old", beside("component.yaml", "templates: [users.in]", inFile("ws/users.in", "u @VALUE@"))),
	},
	{
		name: "helper's variable", install: "./helper >$D/f", input: "$FLAVOUR", sandbox: "{env: [FLAVOUR]}",
		set: beside("helper", "#!/bin/sh -u\necho $FLAVOUR", inVariable),
	},
	{name: "command in a macro", install: "echo %(cat @OUT@/f 2>/dev/null || echo none) >$D/f", set: outside, input: "%(cat ", sandbox: "{read: [../out]}"},
	readsOutside("pattern", "cp @OUT@/*.bin $D", "", inFile("out/a.bin", "@VALUE@")),
	readsOutside("space and accent", "cp '@OUT@/mes données' $D/f", "", inFile("out/mes données", "@VALUE@")),
	readsOutside("parent folders", "cp "+strings.Repeat("../", 30)+"@OUT@/f $D", "", outside),
	readsOutside("path in a variable", "cp $OUT/f $D", "", outside),
	readsOutside("path in a file", "cp $(cat where) $D", "", beside("where", "@OUT@/f", outside)),
	readsOutside("failure that the shell ignores", "echo $(cat @OUT@/f) >$D/f", "", outside),
	readsOutside("link", "install -m644 f $D", "", behindLink),
	readsOutside("link in an archive", "tar xf links.tar; cat f >$D/f", "", behindArchivedLink),
	readsOutside("link by a script", "ln -s @OUT@/f g; cat g >$D/f; rm g", "", outside),
	readsOutside("listed behind a link", "ln -s @OUT@ $D/l", "%global _unpackaged_files_terminate_build 0\n%files\n/opt/a/l/f", outside),
	readsOutside("scriptlet's file", "", "%post -f @OUT@/f", outside),
	readsOutside("file list", "touch $D/f", "%files -f @OUT@/f", inFile("out/f", "%attr(-,@VALUE@,-) /opt/a/f")),
	readsOutside("helper's file", ". ./helper >$D/f", "", beside("helper", "cat @OUT@/f", outside)),
}

// Each case changes one input. The cache must then give what a fresh build does, and a registry must refuse the version.
func TestAChangedInputIsBuiltAnewOrRefused(t *testing.T) {
	for i, kind := range cacheCases {
		t.Run(kind.name, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(15, uint64(i)))
			c := &cacheTrial{T: t, dir: t.TempDir()}
			files := "%files\n/opt/a\n"
			if strings.Contains(kind.tail, "%files") {
				files = ""
			}
			c.write("ws/a.spec", "Name: a\nVersion: 1\nRelease: 1\nSummary: s\nLicense: MIT\nBuildArch: noarch\nSource0: a-1.tar.gz\n"+
				kind.preamble+"\n%description\n%prep\n%setup -q\n%install\necho >>$XDG_CACHE_HOME/runs\nD=%{buildroot}/opt/a; mkdir -p $D\n"+
				kind.install+"\n"+files+kind.tail+"\n")
			kind.set(c, fmt.Sprintf("a%06d", random.IntN(1e6)))
			if kind.sandbox != "" {
				c.wantRefusal("sandbox")
				c.write("ws/component.yaml", "sandbox: "+kind.sandbox+"\n")
			}
			push := strings.Fields(c.registry())
			before, _ := c.build(push...)

			kind.set(c, fmt.Sprintf("b%06d", random.IntN(1e6)))
			c.wantRefusal("other content: "+kind.input, push...)
			after, _ := c.build()
			fresh, runs := c.build("--no-cache")
			if bytes.Equal(before, fresh) {
				t.Fatal("the input does not shape the RPM")
			}
			if !bytes.Equal(after, fresh) {
				t.Error("the cache gave a stale RPM")
			}
			c.env = append(c.env, "JOB=another")
			if again, later := c.build(); later != runs || !bytes.Equal(again, fresh) {
				t.Errorf("with no change, the scripts ran %d times, or the RPM differs", later-runs)
			}
		})
	}
}
