package stock

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/components"
	"github.com/caasrel/caasrel/internal/safefile"
)

const (
	oldSpec = "%define A_VERSION 1\nSummary: old\n"
	newSpec = "%define A_VERSION 2\n%define B_VERSION 7\nSummary: new\n\n%changelog\n"
)

// tree holds texts by their path below components.
type tree map[string]string

func (tr tree) files() Files {
	files := Files{}
	for name, text := range tr {
		files["components/"+name] = []byte(text)
	}
	return files
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func workspaceOf(t *testing.T, given, own tree) string {
	root := t.TempDir()
	files := own.files()
	files[RecordName] = given.files().Record()
	for name, data := range files {
		must(t, safefile.Write(filepath.Join(root, name), data, 0o644))
	}
	return root
}

func TestUpdate(t *testing.T) {
	for name, c := range map[string]struct{ given, own, stock, want tree }{
		"unedited":       {tree{"a/f": "1", "a/d/g": "1"}, tree{"a/f": "1", "a/d/g": "1"}, tree{"a/f": "2", "a/h": "3"}, tree{"a/f": "2", "a/h": "3"}},
		"CRLF":           {tree{"a/f": "1\n"}, tree{"a/f": "1\r\n"}, tree{"a/f": "2\n"}, tree{"a/f": "2\r\n"}},
		"edited":         {tree{"a/f": "1"}, tree{"a/f": "mine"}, tree{"a/f": "2"}, tree{"a/f": "mine", "a/f.new": "2"}},
		"nothing new":    {tree{"a/f": "1"}, tree{"a/f": "mine"}, tree{"a/f": "1"}, tree{"a/f": "mine"}},
		"unmerged":       {tree{"a/f": "2"}, tree{"a/f": "mine", "a/f.new": "2"}, tree{"a/f": "3"}, tree{"a/f": "mine", "a/f.new": "3"}},
		"obsolete":       {tree{"a/f": "1"}, tree{"a/f": "mine"}, tree{}, tree{"a/f": "mine"}},
		"name taken":     {tree{}, tree{"a/f": "mine"}, tree{"a/f": "2"}, tree{"a/f": "mine", "a/f.new": "2"}},
		"deleted":        {tree{"a/f": "1", "a/d/g": "1"}, tree{}, tree{"a/f": "2", "a/d/h": "2"}, tree{}},
		"component gone": {tree{"b/b.spec": "1"}, tree{}, tree{"b/b.spec": "2", "b/f": "2"}, tree{}},
		"new component":  {tree{}, tree{}, tree{"b/b.spec": "2"}, tree{"b/b.spec": "2"}},
		"own component":  {tree{}, tree{"b/my.spec": "1"}, tree{"b/b.spec": "2"}, tree{"b/my.spec": "1"}},
		"bumped spec": {
			tree{"b/b.spec": oldSpec}, tree{"b/b.spec": "%define A_VERSION 1.5\nSummary: old\n\n%changelog\n- $1\n"}, tree{"b/b.spec": newSpec},
			tree{"b/b.spec": "%define A_VERSION 1.5\n%define B_VERSION 7\nSummary: new\n\n%changelog\n- $1\n"},
		},
		"edited spec": {
			tree{"b/b.spec": oldSpec}, tree{"b/b.spec": oldSpec + "Vendor: me\n"}, tree{"b/b.spec": newSpec},
			tree{"b/b.spec": oldSpec + "Vendor: me\n", "b/b.spec.new": strings.Replace(newSpec, "2", "1", 1)},
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, tr := range []tree{c.given, c.own, c.stock, c.want} {
				tr["a/a.spec"] = oldSpec
			}
			root := workspaceOf(t, c.given, c.own)
			plan, err := Update(root, c.stock.files())
			must(t, err)
			must(t, safefile.WriteAll(root, plan.Edits))
			got, err := Read(os.DirFS(filepath.Join(root, "components")))
			must(t, err)
			if !maps.EqualFunc(got, c.want.files(), slices.Equal) {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if _, err := os.Stat(filepath.Join(root, "components/a/d")); err == nil {
				t.Error("an empty folder is left")
			}
			again, err := Update(root, c.stock.files())
			must(t, err)
			if len(again.Edits)+len(again.Changes) > 0 {
				t.Errorf("a second update does %v", again.Changes)
			}
		})
	}
}

func TestAnEditedOfferIsNotOverwritten(t *testing.T) {
	root := workspaceOf(t, tree{"a/a.spec": "", "a/f": "1"}, tree{"a/a.spec": "", "a/f": "mine", "a/f.new": "half merged"})
	_, err := Update(root, tree{"a/a.spec": "", "a/f": "2"}.files())
	if err == nil || !strings.Contains(err.Error(), "is in the way") {
		t.Errorf("got %v", err)
	}
	if !IsOffer(root, root+"/components/a/f.new") || IsOffer(root, root+"/components/a/own.new") {
		t.Error("only the .new of a stock file is an offer")
	}
}

func TestStockSpecsKeepTheirVersionsWhereAnUpdateLooks(t *testing.T) {
	files, err := Read(components.FS)
	must(t, err)
	for name, data := range files {
		rest := withoutBumps(string(data))
		if isSpec(name) && (!strings.Contains(rest, "%define RPM_MAJOR_VERSION \n") || !strings.Contains(rest, "%define RPM_MINOR_VERSION \n")) {
			t.Errorf("an update would reset the version of %s", name)
		}
	}
}
