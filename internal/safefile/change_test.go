package safefile

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

func TestCreationAndRemovalAreUndoneOrFinished(t *testing.T) {
	root := t.TempDir()
	expect := func(err error, want string) {
		t.Helper()
		names, _ := filepath.Glob(root + "/*")
		if err != nil || len(names) != 1 || filepath.Base(names[0]) != want {
			t.Fatalf("got %v and %v, want only %s", names, err, want)
		}
	}
	expect(Write(root+"/old/f", []byte("1"), 0o644), "old")
	err := WriteAll(root, []Change{
		{Path: root + "/new/f", New: []byte("2"), Create: true},
		{Path: root + "/old/f", Old: []byte("1"), Remove: true},
		{Path: root + "/missing", New: []byte("3")},
	})
	if err == nil {
		t.Fatal("a missing file was replaced")
	}
	expect(nil, "old")

	journal, err := json.Marshal([]Change{{Path: "new/f", New: []byte("2"), Create: true}, {Path: "old/f", Old: []byte("1"), Remove: true}})
	expect(err, "old")
	if err := os.WriteFile(filepath.Join(root, JournalName), journal, 0o644); err != nil {
		t.Fatal(err)
	}
	expect(Recover(root), "new")
}
