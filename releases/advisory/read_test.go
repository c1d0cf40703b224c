package advisory

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func zipped(t *testing.T, name, text string) string {
	t.Helper()
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	w, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
	if err == nil {
		_, err = w.Write([]byte(text))
	}
	if err != nil || archive.Close() != nil {
		t.Fatal(err)
	}
	return data.String()
}

func TestReadingAFolder(t *testing.T) {
	p := goModule("m", "v1.0.0")
	hit := osv("A-1", "", entry("Go", "m", fixedIn("2.0.0")))
	for _, c := range []struct{ name, content, want string }{
		{"a/b/A-1.JSON", "\ufeff" + hit + "\r\n", "hit 2.0.0"},
		{"Go/all.zip", zipped(t, "A-1.json", hit), "hit 2.0.0"},
		{"osv-scanner/Go/all.zip", zipped(t, "A-1.json", hit), "hit 2.0.0"},
		{"today/all.zip", zipped(t, "./ID/A-1.json", hit), "hit 2.0.0"},
		{"npm/all.zip", zipped(t, "A-1.json", hit), "no data"},
		{"README.md", "Text", "no data"},
		{"index/db.json", "{}", "no data"},
		{".git/a.json", "{", "no data"},
		{"a.zip", zipped(t, "__MACOSX/._A-1.json", "\x00"), "no data"},
		{"a.json", "{\n\"id\": \"A-1\",\n", "a.json:3: is no OSV record"},
		{"a.json", "", "a.json:1: is no OSV record"},
		{"a.json", "{}", "a.json: is no OSV record: it has no id"},
		{"a.json", "[" + hit + "]", "a record cannot be of the type array"},
		{"a.json", osv("A-1", `"withdrawn": "soon",`), "is no OSV record"},
		{"a.json", osv("A-1", "", entry("Go", "m", `"versions": "1.0.0"`)), "affected.versions cannot be of the type string"},
		{"a.json.gz", "", "may hold advisories"},
		{"a.zip", zipped(t, "Go/all.zip", ""), "a.zip/Go/all.zip: may hold advisories"},
		{"Go/all.zip", zipped(t, "A-1.json", hit)[:200], "cannot be read as a zip file"},
		{"Go/all.zip", strings.Replace(zipped(t, "A-1.json", hit), "2.0.0", "0.0.1", 1), "all.zip/A-1.json: cannot be read: zip: checksum error"},
	} {
		dir := t.TempDir()
		if err := os.CopyFS(dir, fstest.MapFS{c.name: {Data: []byte(c.content)}}); err != nil {
			t.Fatal(err)
		}
		s := NewScanner(today)
		s.Add(p)
		err := s.Read(t.Context(), dir)
		got := outcome(s.Result(), p)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAnExportIsDataOnlyForItsOwnEcosystem(t *testing.T) {
	module, deb := goModule("m", "v1.0.0"), osPackage("deb", "distro=debian-12", "a 1", "")
	export := zipped(t, "A-1.json", osv("A-1", "", entry("Go", "other", fixedIn("1")), entry("Debian:12", "other", fixedIn("1"))))
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{"Go/all.zip": {Data: []byte(export)}}); err != nil {
		t.Fatal(err)
	}
	s := NewScanner(today)
	s.Add(module)
	s.Add(deb)
	failures := s.Fetch(t.Context(), Remote{URL: PublicExport, Mirror: func(address string) string {
		return filepath.Join(dir, strings.TrimPrefix(address, PublicExport))
	}})
	if r := s.Result(); len(failures) != 1 || outcome(r, module) != "clean" || outcome(r, deb) != "no data" {
		t.Errorf("got %v and %+v", failures, r)
	}
}
