package yum

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/rpmpack"

	"github.com/caasrel/caasrel/internal/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newRepository writes one with a single unsigned package, and returns that package's digest too.
func newRepository(t *testing.T) (Repository, string) {
	t.Helper()
	rpm, err := rpmpack.NewRPM(rpmpack.RPMMetaData{Name: "app", Version: "1"})
	must(t, err)
	var file bytes.Buffer
	must(t, rpm.Write(&file))
	r := Repository{Dir: t.TempDir(), Packages: []string{"app.rpm"}, URL: "https://rpms.example.com", Hash: store.HashOnce}
	must(t, os.WriteFile(filepath.Join(r.Dir, "app.rpm"), file.Bytes(), 0o644))
	must(t, r.Write(t.Context()))
	return r, store.Digest(file.Bytes())
}

func TestTheURLStaysUntilAnotherIsGiven(t *testing.T) {
	r, _ := newRepository(t)
	r.URL = ""
	must(t, r.Write(t.Context()))
	if got := keptURL(r.Dir); got != "https://rpms.example.com" {
		t.Errorf("got %q", got)
	}
}

func TestAuditComparesTheIndexWithTheRecord(t *testing.T) {
	r, digest := newRepository(t)
	for _, c := range []struct {
		recorded Package
		file     string
	}{
		{Package{Digest: digest}, ""},
		{Package{Digest: store.Digest(nil)}, indexPath},
		{Package{Digest: digest, SignedBy: "AB"}, keyName},
	} {
		file := ""
		if faults := (Audit{Dir: r.Dir, Packages: map[string]Package{"app.rpm": c.recorded}}).Run(t.Context()); len(faults) > 0 {
			file = faults[0].File
		}
		if file != c.file {
			t.Errorf("%+v: the first fault is in %q, want %q", c.recorded, file, c.file)
		}
	}
}

func TestUnmanagedFilesAreNotReplaced(t *testing.T) {
	for _, name := range []string{RepoName, keyName, MetadataDir + "/comps.xml"} {
		r, _ := newRepository(t)
		must(t, MayWrite(r.Dir, true))
		must(t, os.WriteFile(filepath.Join(r.Dir, name), []byte("the user's own"), 0o644))
		if MayWrite(r.Dir, true) == nil {
			t.Errorf("%s may be replaced", name)
		}
	}
}
