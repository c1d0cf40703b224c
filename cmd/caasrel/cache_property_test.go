package main

import (
	"archive/tar"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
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
	// cached is set if an unchanged build must run no script.
	cached bool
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

// build returns the RPM, and how often the scripts have run so far.
func (c *cacheTrial) build(flags ...string) (rpm []byte, runs int) {
	c.Helper()
	out := c.TempDir()
	cmd := exec.CommandContext(c.Context(), "caasrel", slices.Concat([]string{"build", "--rpm", "--out", out}, c.args, flags)...)
	cmd.Dir = c.dir + "/ws"
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "CAASREL_CACHE=" + c.dir + "/cache", "OUT=" + c.dir + "/out"}, c.env...)
	if said, err := cmd.CombinedOutput(); err != nil {
		c.Fatalf("%v\n%s", err, said)
	}
	c.check(os.RemoveAll(c.dir + "/ws/releases"))
	rpm, err := os.ReadFile(out + "/rpms/a-1-1.noarch.rpm")
	c.check(err)
	log, err := os.ReadFile(c.dir + "/runs")
	c.check(err)
	return rpm, len(log)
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

var cacheCases = []cacheCase{
	{name: "own file", install: "cp f $D", set: inFile("ws/f", "@VALUE@"), cached: true},
	{name: "link's target", install: "cp -P f $D", set: func(c *cacheTrial, value string) { c.link("ws/f", value) }, cached: true},
	{name: "bytes of a name", install: "ls data >$D/f", set: inNameBytes, cached: true},
	{name: "variable", install: "echo ${FLAVOUR:-none} >$D/f", set: inVariable, cached: true},
	{name: "macro", install: "echo %{flavour} >$D/f", set: inMacro("flavour"), cached: true},
	{name: "macro behind a variable", install: "echo $RPM_OPT_FLAGS >$D/f", set: inMacro("optflags"), cached: true},
	{name: "macro in a list", install: "touch $D/f", tail: "%files -f list", set: beside("list", "%attr(-,%{owner},-) /opt/a/f", inMacro("owner")), cached: true},
	{name: "variable in a scriptlet's file", tail: "%post -f post", set: beside("post", "echo %{getenv:FLAVOUR}", inVariable), cached: true},
	{name: "include", preamble: "%include @OUT@/f", set: inFile("out/f", "Vendor: @VALUE@\n"), cached: true},
	{name: "command in a macro", install: "echo %(cat @OUT@/f) >$D/f", set: outside, cached: true},
	{
		name: "embedded template", preamble: "Source1: users", tail: "%pre\n%sysusers_create_compat %{SOURCE1}", cached: true,
		set: beside("users", "u old", beside("component.yaml", "templates: [users.in]", inFile("ws/users.in", "u @VALUE@"))),
	},
	{name: "pattern", install: "cp @OUT@/*.bin $D", set: inFile("out/a.bin", "@VALUE@")},
	{name: "space and accent", install: "cp '@OUT@/mes données' $D/f", set: inFile("out/mes données", "@VALUE@")},
	{name: "parent folders", install: "cp " + strings.Repeat("../", 30) + "@OUT@/f $D", set: outside},
	{name: "path in a variable", install: "cp $OUT/f $D", set: outside},
	{name: "path in a file", install: "cp $(cat where) $D", set: beside("where", "@OUT@/f", outside)},
	{name: "link", install: "install -m644 f $D", set: behindLink},
	{name: "link in an archive", install: "tar xf links.tar; cat f >$D/f", set: behindArchivedLink},
	{name: "link by a script", install: "ln -s @OUT@/f g; cat g >$D/f; rm g", set: outside},
	{name: "listed behind a link", install: "ln -s @OUT@ $D/l", tail: "%global _unpackaged_files_terminate_build 0\n%files\n/opt/a/l/f", set: outside},
	{name: "scriptlet's file", tail: "%post -f @OUT@/f", set: outside},
	{name: "file list", install: "touch $D/f", tail: "%files -f @OUT@/f", set: inFile("out/f", "%attr(-,@VALUE@,-) /opt/a/f")},
	{name: "helper's variable", install: "./helper >$D/f", set: beside("helper", "#!/bin/sh\necho $FLAVOUR", inVariable)},
	{name: "helper's file", install: ". ./helper >$D/f", set: beside("helper", "cat @OUT@/f", outside)},
	{name: "sed", install: "echo | sed 'r @OUT@/f' >$D/f", set: outside},
}

func TestACachedBuildEqualsAFreshOne(t *testing.T) {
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
				kind.preamble+"\n%description\n%prep\n%setup -q\n%install\necho >>"+c.dir+"/runs\nD=%{buildroot}/opt/a; mkdir -p $D\n"+
				kind.install+"\n"+files+kind.tail+"\n")

			kind.set(c, fmt.Sprintf("a%06d", random.IntN(1e6)))
			before, _ := c.build()
			kind.set(c, fmt.Sprintf("b%06d", random.IntN(1e6)))
			after, _ := c.build()
			fresh, runs := c.build("--no-cache")
			if bytes.Equal(before, fresh) {
				t.Fatal("the input does not shape the RPM")
			}
			if !bytes.Equal(after, fresh) {
				t.Error("the cache gave a stale RPM")
			}
			if !kind.cached {
				return
			}
			c.env = append(c.env, "JOB=another")
			if again, later := c.build(); later != runs || !bytes.Equal(again, fresh) {
				t.Errorf("with no change, the scripts ran %d times, or the RPM differs", later-runs)
			}
		})
	}
}
