package bump

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/spec/workspace"
)

type files map[string]string

func specText(name, version, release string) string {
	return fmt.Sprintf("Name: %s\nVersion: %s\nRelease: %s%%{?dist}\n", name, version, release)
}

// run bumps the first component, and returns the files that change.
func run(t *testing.T, before files, upstream string, req Request) (files, error) {
	t.Helper()
	root := t.TempDir()
	for name, text := range before {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	w, err := workspace.Load(root, workspace.Options{})
	if err != nil {
		return nil, err
	}
	all, err := w.Select(nil)
	if err != nil {
		return nil, err
	}
	target := Target{Component: all[0], Upstream: upstream}
	if len(req.Targets) > 0 {
		target.Release = req.Targets[0].Release
	}
	req.Targets = []Target{target}
	req.Now = time.Date(2026, 2, 3, 0, 0, 0, 0, time.UTC)
	req.Author = func() string { return "Team" }
	plan, err := Make(w, req)
	if err != nil {
		return nil, err
	}
	after := files{}
	for _, f := range plan.Files {
		after[strings.TrimPrefix(f.Path, root+"/")] = string(f.New)
	}
	return after, nil
}

func TestOnlyTheNumberChanges(t *testing.T) {
	for _, c := range []struct {
		name, upstream string
		edits          []string
	}{
		{"counter", "", []string{"    9", "    10"}},
		{"crlf", "", []string{"    9\r", "    10\r"}},
		{"literal", "", []string{"\t7", "\t8", "%changelog\n", "%changelog\n* Tue Feb 03 2026 Team - 2.4.0-8\n- Rebuild\n\n"}},
		{"macro", "", []string{"baserelease 2", "baserelease 3"}},
		{"macro", "minor", []string{"minor 9", "minor 10", "baserelease 2", "baserelease 1"}},
		{"branches", "", []string{" 4%", " 5%"}},
		{"prerelease", "", []string{"0.3.rc1", "0.4.rc1"}},
	} {
		data, err := os.ReadFile("testdata/" + c.name + ".spec")
		if err != nil {
			t.Fatal(err)
		}
		got, err := run(t, files{"a.spec": string(data)}, c.upstream, Request{})
		if err != nil || got["a.spec"] != strings.NewReplacer(c.edits...).Replace(string(data)) {
			t.Errorf("%s %s: got %q, %v", c.name, c.upstream, got, err)
		}
	}
}

func TestUpstream(t *testing.T) {
	for _, c := range []struct{ from, wish, want, refusal string }{
		{"1.2.3", "major", "2.0.0", ""}, {"1.2.3", "MINOR", "1.3.0", ""}, {"1.2.9", "patch", "1.2.10", ""},
		{"1.30", "minor", "1.31", ""}, {"1.2.3.4", "patch", "1.2.4.0", ""}, {"7", "major", "8", ""},
		{"1.2.3", "v1.4.0", "1.4.0", ""}, {"1.2.3", "1.3.0-rc.1", "1.3.0~rc.1", ""}, {"1.3.0~rc.1", "minor", "1.3.0", ""},
		{"1.2.3", "1.2.2", "", "backwards"}, {"1.2.3", "1.2.3", "", "already"}, {"1.2.3", "newest", "", "is no version"},
	} {
		got, err := run(t, files{"a.spec": specText("a", c.from, "5"), "caasrel.yaml": "firstRelease: 0"}, c.wish, Request{})
		if c.refusal == "" && got["a.spec"] != specText("a", c.want, "0") || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
	if got, err := run(t, files{"a.spec": specText("a", "2", "5")}, "1", Request{Force: true}); got["a.spec"] != specText("a", "1", "1") {
		t.Errorf("forced: got %q, %v", got, err)
	}
}

func TestFollowersPinsAndRequires(t *testing.T) {
	const a, b, c, pinned = "components/a/a.spec", "components/b/b.spec", "components/c/c.spec", "components/c/vars"
	before := files{
		a: specText("a", "1.2.0", "3"), b: specText("b", "1.2.0", "7"), c: specText("c", "9", "1"), pinned: "a:\t1.2.0\r\nz: 1.2.0\r\n",
		"components/a/component.yaml": "pins: {file: ../c/vars, match: 'a: {version}'}",
		"components/b/component.yaml": "follows: a",
		"components/c/component.yaml": "requires: {component: a, version: <2}",
	}
	want := files{a: specText("a", "1.3.0", "1"), b: specText("b", "1.3.0", "1"), c: specText("c", "9", "2"), pinned: "a:\t1.3.0\r\nz: 1.2.0\r\n"}
	if got, err := run(t, before, "minor", Request{}); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := run(t, before, "major", Request{}); !strings.Contains(fmt.Sprint(err), "c/component.yaml:1: this bump is refused") {
		t.Errorf("requires: %v", err)
	}
	before[pinned] = "a: 1.1.0\n"
	if _, err := run(t, before, "minor", Request{}); !strings.Contains(fmt.Sprint(err), "vars:1: pins a at 1.1.0") {
		t.Errorf("drifted pin: %v", err)
	}
}

func TestUndefinedMacrosAreNeverEdited(t *testing.T) {
	for _, c := range []struct{ version, release, upstream, want, refusal string }{
		{"%{v}", "1", "", specText("a", "%{v}", "2"), ""},
		{"1", "%{k8s}.el9", "2", specText("a", "2", "%{k8s}.el9"), ""},
		{"1", "%{k8s}.el9", "", strings.Replace(specText("a", "1", "%{k8s}.el9"), "dist}", "dist}.1", 1), ""},
		{"%{v}", "1", "2", "", "a.spec:2: macro %{v} is not defined"},
	} {
		got, err := run(t, files{"a.spec": specText("a", c.version, c.release)}, c.upstream, Request{})
		if got["a.spec"] != c.want || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestEmbeddedDigestRaisesTheRelease(t *testing.T) {
	const a, b = "components/a/a.spec", "components/b/b.spec"
	for template, follows := range map[string]bool{
		"[[ images.app.digest ]]": true, "[[ images['app'].ref ]]": true, "[[ components.a.release ]]": true,
		"[[ components.a.version ]]": false, "[[ 'images.app' ]] images.app.digest": false,
	} {
		want := files{a: specText("a", "1", "4")}
		if follows {
			want[b] = specText("b", "2", "8")
		}
		got, err := run(t, files{
			a: specText("a", "1", "3"), "components/a/component.yaml": "images: [{name: app}]",
			b: specText("b", "2", "7"), "components/b/component.yaml": "templates: [pod.in]", "components/b/pod.in": template,
		}, "", Request{})
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s: got %q, %v", template, got, err)
		}
	}
}

func TestChangelogMessage(t *testing.T) {
	for message, want := range map[string]string{
		`100% "a" 'b' %{name} %(x`:        `- 100%% "a" 'b' %%{name} %%(x`,
		"one\r\n\n%files\n* two\n- three": "- one\n- %%files\n- * two\n- three",
	} {
		for _, eol := range []string{"\n", "\r\n"} {
			got, err := run(t, files{"a.spec": strings.ReplaceAll(specText("a", "1", "1")+"%changelog\n", "\n", eol)}, "", Request{Message: message})
			if got["a.spec"] != strings.ReplaceAll(specText("a", "1", "2")+"%changelog\n* Tue Feb 03 2026 Team - 1-2\n"+want+"\n", "\n", eol) {
				t.Errorf("%q: got %q, %v", message, got, err)
			}
		}
	}
}

// The numbers are small, so that the counter often equals those around it.
func TestRandomSpecsChangeInOnePlace(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	layouts := []string{"Release: @%{?dist}", "release:\t0.@.rc1", "%global r1 @\nRelease: %{r1}.1", "%if 0\nRelease: 1\n%else\nRelease: @\n%endif", "%define n1 @\n%global n2 %n1\nRelease: %n2"}
	for range 100 {
		n := 1 + r.IntN(10)
		text := fmt.Sprintf("# Release: %d\nName: a1\nVersion: %d.%d\n%s\n", n, r.IntN(3), n, layouts[r.IntN(len(layouts))])
		marks := []string{"", "\ufeff"}
		newlines := []string{"\n", "\r\n", "\r"}
		text = marks[r.IntN(2)] + strings.ReplaceAll(text, "\n", newlines[r.IntN(3)])
		with := func(n int) string { return strings.Replace(text, "@", fmt.Sprint(n), 1) }
		if got, err := run(t, files{"a.spec": with(n)}, "", Request{}); got["a.spec"] != with(n+1) {
			t.Fatalf("%q: got %q, %v", with(n), got, err)
		}
	}
}

func FuzzBump(f *testing.F) {
	f.Add("1.2.3", "9", "", "100% %{")
	f.Add("1.2~rc1", "0.3.rc1", "minor", "a\\%{\nb\\")
	f.Add("1", "beta", "2.0-rc.1", "")
	f.Fuzz(func(t *testing.T, version, release, upstream, message string) {
		if strings.Contains(version+release, "%") {
			return
		} // A macro could read other files.
		before := files{"a.spec": specText("a", version, release) + "%changelog\n"}
		after, err := run(t, before, upstream, Request{Message: message})
		if err != nil {
			if problem.HintOf(err) == "" {
				t.Errorf("no hint: %v", err)
			}
			return
		}
		if _, err := run(t, after, "", Request{}); err != nil || after["a.spec"] == before["a.spec"] {
			t.Errorf("%q is unchanged or cannot be bumped again: %v", after, err)
		}
	})
}
