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
	r := Repository{Dir: t.TempDir(), URL: "https://rpms.example.com", NoSign: true}
	app := File{Name: "app.rpm", Path: filepath.Join(r.Dir, "app.rpm"), Blob: store.Blob{Digest: store.Digest(file.Bytes()), Size: int64(file.Len())}}
	r.Packages = []File{app}
	must(t, os.WriteFile(app.Path, file.Bytes(), 0o644))
	write(t, r)
	return r, app.Digest
}

func write(t *testing.T, r Repository) {
	t.Helper()
	plan, err := r.Plan(t.Context())
	must(t, err)
	must(t, plan.Write(t.Context()))
}

func TestTheKeyIsFetchedOnlyWhereNobodyCanReplaceIt(t *testing.T) {
	for address, fetched := range map[string]bool{
		"https://rpms.example.com": true, "file:///srv/yum": true, "http://127.0.0.1:8080": true,
		"http://rpms.example.com": false, "HTTP://rpms.example.com": false, "ftp://rpms.example.com": false, "http://$server/yum path": false,
	} {
		want := hostKeyURL
		if fetched {
			want = address + "/" + keyName
		}
		if got := (settings{url: address}).keyURL(); got != want {
			t.Errorf("%s: got %s, want %s", address, got, want)
		}
	}
}

func TestTheURLStaysUntilAnotherIsGiven(t *testing.T) {
	r, _ := newRepository(t)
	r.URL = ""
	write(t, r)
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
