package releases

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
)

func fuzzFile(t testing.TB, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), RecordName)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func FuzzRecord(f *testing.F) {
	f.Add((&Record{Version: 1, Components: []Component{{
		Name: "a", RPMs: []RPM{{File: "rpms/a.rpm", SBOM: &File{File: "sbom/a.json"}}}, Images: []Image{{Name: "a", Tag: "1", Digest: store.Digest(nil)}},
	}}}).encode())
	f.Add([]byte(`{"version":1,"components":[null,{"rpms":[{"file":"../a"}]}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := openFile(fuzzFile(t, data))
		if err != nil {
			if problem.HintOf(err) == "" {
				t.Errorf("no hint for %v", err)
			}
			return
		}
		for _, file := range r.files() {
			if !filepath.IsLocal(file.File) {
				t.Errorf("%q leads out of the folder", file.File)
			}
		}
	})
}

func FuzzExport(f *testing.F) {
	export := filepath.Join(f.TempDir(), "export.tar")
	if _, err := pack(f.Context(), safefile.Output{Path: export}, map[string]string{"rpms/a.rpm": fuzzFile(f, []byte("a"))}); err != nil {
		f.Fatal(err)
	}
	seed, err := os.ReadFile(export)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	f.Add(seed[:len(seed)/2])
	f.Fuzz(func(t *testing.T, data []byte) {
		dir := t.TempDir()
		files, err := unpack(t.Context(), fuzzFile(t, data), dir)
		if err != nil && problem.HintOf(err) == "" {
			t.Errorf("no hint for %v", err)
		}
		for _, file := range files {
			if got, _ := os.ReadFile(filepath.Join(dir, file.File)); !filepath.IsLocal(file.File) || store.Digest(got) != file.Digest {
				t.Errorf("%q is not what the export lists", file.File)
			}
		}
	})
}
