package releases

import (
	"slices"
	"strings"
	"testing"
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
