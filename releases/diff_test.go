package releases

import (
	"slices"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/releases/sbom"
)

func TestDiffListsOnlyWhatChanged(t *testing.T) {
	first := Change{Date: "2027-01-01", Author: "A", Text: "- First"}
	second := Change{Date: "2027-02-01", Author: "A", Text: "- Use <b> and *"}
	from := &Record{Name: "r1", Components: []Component{
		{Name: "app", Version: "1", Release: "1", Changelog: []Change{first}, Defaults: map[string]string{"main.yaml": "port: 1\nflags: [--a=1, --b]\n"}},
		{Name: "gone", Version: "1", Release: "1"},
		{Name: "same", Version: "1", Release: "1"},
	}}
	to := &Record{Components: []Component{
		{Name: "app", Version: "1", Release: "2", Changelog: []Change{second, first}, Defaults: map[string]string{"main.yaml": "flags: [--b, --a=2]\nport: 1\n"}},
		{Name: "new", Epoch: 1, Version: "3", Release: "1"},
		{Name: "same", Version: "1", Release: "1"},
	}}
	d := Diff(from, to, "old.json", "new.json")
	var versions []Delta
	for _, c := range d.Components {
		versions = append(versions, c.Delta)
	}
	if want := []Delta{{"app", "1-1", "1-2"}, {"gone", "1-1", ""}, {"new", "", "1:3-1"}}; !slices.Equal(versions, want) {
		t.Fatalf("got %v, want %v", versions, want)
	}
	app := d.Components[0]
	if !slices.Equal(app.Changelog, []Change{second}) || !slices.Equal(app.Defaults["main.yaml"], []Delta{{"flags --a", "1", "2"}}) {
		t.Errorf("got %+v", app)
	}
	for _, want := range []string{"# Changes from r1 to new.json", "Unchanged: same.", `Use \<b\> and \*`} {
		if !strings.Contains(d.Markdown(), want) {
			t.Errorf("no %q in\n%s", want, d.Markdown())
		}
	}
}

func TestAnIncompleteSBOMMakesNoPackageNew(t *testing.T) {
	record := func(release string) *Record {
		return &Record{Name: release, Components: []Component{{Name: "app", Version: "1", Release: release}}}
	}
	image := func(digest, version string) SBOM {
		program := sbom.File{Path: "/app", Facts: sbom.Facts{Modules: []sbom.Module{{Path: "golang.org/x/net", Version: version}}}}
		return SBOM{Kind: "image", Artifact: "app:" + digest, Component: "app", Digest: digest, subject: sbom.Subject{Files: []sbom.File{program}}}
	}
	old, now := image("1", "v0.1.0"), image("2", "v0.2.0")
	old.Gaps = []string{"It lists no OS packages."}
	now.subject.Packages = []sbom.Listed{{Name: "libc6", Version: "2", PURL: "pkg:deb/debian/libc6@2"}}
	d := Diff(record("1"), record("2"), "", "")
	d.AddPackages(record("1"), record("2"), []SBOM{old}, []SBOM{now})
	want := "## app\n\n### Go modules in image app\n\n- `golang.org/x/net`: `v0.1.0` → `v0.2.0`\n\n## What these notes lack\n\n" +
		"- More packages and modules may have changed, since these SBOMs are incomplete: image app in 1.\n"
	if !strings.HasSuffix(d.Markdown(), want) {
		t.Errorf("got\n%s", d.Markdown())
	}
}

func TestAnAdvisoryIsListedOnlyWhereItIsNews(t *testing.T) {
	record := func(release string, fixedIn ...string) *Record {
		c := Component{Name: "app", Version: "1", Release: release}
		for _, version := range fixedIn {
			c.Fixes = append(c.Fixes, Fix{ID: "GO-2027-0001", Version: "1-" + version})
		}
		return &Record{Components: []Component{c}}
	}
	for name, c := range map[string]struct {
		from, to       *Record
		fixed, unfixed int
	}{
		"fixed":                 {record("1"), record("3", "2"), 1, 0},
		"fixed before":          {record("2", "2"), record("3", "2"), 0, 0},
		"fixed on both lines":   {record("1.1", "1.1"), record("3", "3"), 0, 0},
		"fixed again":           {record("2", "2"), record("3", "3", "2"), 1, 0},
		"named with no bump":    {record("2"), record("2", "2"), 1, 0},
		"only the hotfix fixes": {record("1.1", "1.1"), record("2"), 0, 1},
	} {
		d := Diff(c.from, c.to, "old", "new")
		if len(d.Fixed) != c.fixed || len(d.Unfixed) != c.unfixed || strings.Contains(d.Markdown(), "GO-2027-0001") != (c.fixed+c.unfixed > 0) {
			t.Errorf("%s: got\n%s", name, d.Markdown())
		}
	}
}
