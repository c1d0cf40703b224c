package releases

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/store"
)

func recordOfRPM(content string) *Record {
	rpm := RPM{}
	rpm.File = "rpms/a-1-1.noarch.rpm"
	rpm.Digest = store.Digest([]byte(content))
	return &Record{Version: FormatVersion, Name: "r1", Components: []Component{{Name: "a", RPMs: []RPM{rpm}}}}
}

func TestARecordThatAnotherJobReplacesIsReadAnew(t *testing.T) {
	workspace := t.TempDir()
	to := Destination{History: &History{Dir: filepath.Join(workspace, "dist"), NamedDir: workspace}, Named: true}
	ours := recordOfRPM("ours")
	save := func(record *Record) {
		if err := os.WriteFile(to.namedPath(record), record.encode(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	save(ours)
	if err := to.checkFolder(t.Context(), ours); err != nil {
		t.Fatalf("the same record is refused: %v", err)
	}
	save(recordOfRPM("theirs"))
	if err := to.checkFolder(t.Context(), ours); !errors.As(err, new(Conflicts)) {
		t.Errorf("got %v, want a conflict with the other job's record", err)
	}
}

func TestARecordWithUnknownFieldsIsIncompleteInAnyRegistry(t *testing.T) {
	registry, err := images.Registry("localhost:5000/moved", images.Network{})
	if err != nil {
		t.Fatal(err)
	}
	known := recordOfRPM("ours").encode()
	newer := bytes.Replace(known, []byte("{\n"), []byte("{\n  \"later\": true,\n"), 1)
	for text, want := range map[string]bool{string(known): true, string(newer): false} {
		r, err := parse(RecordName, []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		r.locateIn(registry)
		if r.complete() != want {
			t.Errorf("complete is %v for\n%s", !want, text)
		}
	}
}
