package rpmset

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	rpmutils "github.com/sassoftware/go-rpmutils"
)

// The sets are drawn from one pool, which a single run of rpmbuild makes.
const (
	seed     = 21
	poolSize = 60
	sets     = 120
)

type generator struct{ *rand.Rand }

func (g generator) pick(words ...string) string { return words[g.IntN(len(words))] }

func (g generator) version() string { return g.pick("1", "2", "1-1", "1-2", "2-1", "1:1", "2~rc1") }

func (g generator) plain(names ...string) string {
	if g.IntN(4) == 0 {
		return g.pick(names...)
	}
	return g.pick(names...) + g.pick(" < ", " <= ", " = ", " >= ", " > ") + g.version()
}

// dependency takes the operator for conditions that rpm allows in the tag.
func (g generator) dependency(condition string) string {
	leaf := func() string { return g.plain("a", "b", "c", "virtual") }
	switch g.IntN(6) {
	case 0, 1:
		return fmt.Sprintf("(%s %s %s)", leaf(), g.pick("and", "or", "with", "without", condition), leaf())
	case 2:
		return fmt.Sprintf("(%s %s %s else (%s or %s))", leaf(), condition, leaf(), leaf(), leaf())
	}
	return leaf()
}

// subpackage always provides `virtual`, and each set has an a, a b and a c, so that nothing is left to a host.
func (g generator) subpackage(name string) (preamble, install string) {
	preamble = fmt.Sprintf("%%package -n %s\nSummary: s\nVersion: %s\nRelease: %s\n%sProvides: virtual = %s\n",
		name, g.pick("1", "2", "2~rc1"), g.pick("1", "2"), g.pick("", "", "Epoch: 1\n"), g.version())
	if g.IntN(3) == 0 {
		preamble += "Requires: " + g.dependency("if") + "\n"
	}
	if g.IntN(7) == 0 {
		preamble += "Conflicts: " + g.dependency("unless") + "\n"
	}
	if g.IntN(10) == 0 {
		preamble += "Obsoletes: " + g.plain("a", "b", "c", "virtual") + "\n"
	}
	preamble += fmt.Sprintf("RemovePathPostfixes: .%s\n%%description -n %s\n%%files -n %s\n", name, name, name)
	if g.IntN(3) == 0 {
		preamble += g.pick("", "", "", "%ghost ", "%config ", "%attr(0600,root,root) ") + "/opt/shared." + name + "\n"
		install = "echo " + g.pick("same", "same", "other") + " >%{buildroot}/opt/shared." + name + "\n"
	}
	return preamble, install
}

func needRPM(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("rpmbuild"); err != nil && os.Getenv("CI") == "" {
		t.Skip("rpmbuild is not installed")
	}
}

// buildPool returns the files of the packages a, b and c.
func buildPool(t *testing.T, g generator) (pool [3][]string) {
	t.Helper()
	dir := t.TempDir()
	args := []string{"-bb", "-D", "_topdir " + dir, "-D", "_tmppath " + dir, "-D", "__os_install_post %{nil}", "-D", "_binary_payload w.ufdio"}
	for i := range poolSize / len(pool) {
		var packages, install string
		for j, name := range []string{"a", "b", "c"} {
			preamble, script := g.subpackage(name)
			packages += preamble
			install += script
			pool[j] = append(pool[j], filepath.Join(dir, "RPMS", fmt.Sprintf("%s%d.rpm", name, i)))
		}
		text := fmt.Sprintf("%%global _rpmfilename %%%%%%%%{NAME}%d.rpm\nName: pool\nVersion: 1\nRelease: 1\nSummary: s\nLicense: MIT\n"+
			"BuildArch: noarch\n%%description\n%s%%install\nmkdir -p %%{buildroot}/opt\n%s", i, packages, install)
		file := filepath.Join(dir, fmt.Sprint(i, ".spec"))
		if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		args = append(args, file)
	}
	if output, err := exec.CommandContext(t.Context(), "rpmbuild", args...).CombinedOutput(); err != nil {
		t.Fatalf("rpmbuild: %v\n%s", err, output[max(0, len(output)-1000):])
	}
	return pool
}

func readPackage(t *testing.T, file string) *Package {
	t.Helper()
	content, err := os.Open(file)
	if err != nil {
		t.Fatal(err)
	}
	defer content.Close()
	header, err := rpmutils.ReadHeader(content)
	if err != nil {
		t.Fatal(err)
	}
	p, err := FromHeader(header)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestTheVerdictIsRPMs(t *testing.T) {
	needRPM(t)
	g := generator{rand.New(rand.NewPCG(seed, seed))}
	pool := buildPool(t, g)
	database := t.TempDir()
	accepted := 0
	for range sets {
		args := []string{"--dbpath", database, "--install", "--test", "--verbose"}
		var packages []*Package
		var described strings.Builder
		for _, files := range pool {
			file := g.pick(files...)
			args = append(args, file)
			packages = append(packages, readPackage(t, file))
			fmt.Fprintf(&described, "%v\n", *packages[len(packages)-1])
		}
		output, err := exec.CommandContext(t.Context(), "rpm", args...).CombinedOutput()
		verdict := Check(packages)
		installs := len(verdict.Faults) == 0 && !verdict.HasAlternatives
		// rpm drops a package that another of the set obsoletes, and only says so.
		if installs != (err == nil && !strings.Contains(string(output), "was already added")) {
			t.Errorf("%sgot %+v, and rpm says %v:\n%s", &described, verdict, err, output)
		}
		if installs {
			accepted++
		}
	}
	if accepted < sets/5 || accepted > sets*4/5 {
		t.Errorf("%d of %d sets install, which tests too little of one verdict", accepted, sets)
	}
}

func TestWhatIsLeftToTheHost(t *testing.T) {
	for name, faults := range map[string]int{"python(abi)": 0, "lib(x86-64)": 1, "api": 1} {
		lib := &Package{Name: "lib", Provides: []Dependency{Compared(name, "=", "1")}}
		app := &Package{Name: "app", Requires: []Dependency{Compared(name, "=", "2"), {Name: "glibc"}}}
		if got := Check([]*Package{lib, app}).Faults; len(got) != faults {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
