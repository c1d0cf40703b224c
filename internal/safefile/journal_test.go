package safefile

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func change(path string) Change { return Change{Path: path, Old: []byte("old"), New: []byte("new")} }

// folder makes the files a and b.
func folder(t *testing.T, a, b string) string {
	t.Helper()
	root := t.TempDir()
	if err := errors.Join(Write(root+"/a", []byte(a), 0o750), Write(root+"/b", []byte(b), 0o644)); err != nil {
		t.Fatal(err)
	}
	return root
}

// state is the content of a and b, and the names of all other files.
func state(root string) string {
	a, _ := os.ReadFile(root + "/a")
	b, _ := os.ReadFile(root + "/b")
	text := string(a) + " " + string(b)
	others, _ := filepath.Glob(root + "/[^ab]*")
	for _, other := range others {
		text += " " + filepath.Base(other)
	}
	return text
}

func TestWriteAllIsAllOrNothing(t *testing.T) {
	root := folder(t, "old", "old")
	changes := []Change{change(root + "/a"), change(root + "/b"), change(root + "/absent")}
	if err := WriteAll(root, changes); err == nil || state(root) != "old old" {
		t.Errorf("with a missing file: %q, %v", state(root), err)
	}
	if err := WriteAll(root, changes[:2]); err != nil || state(root) != "new new" {
		t.Errorf("got %q, %v", state(root), err)
	}
	if info, err := os.Stat(root + "/a"); err != nil || info.Mode() != 0o750 {
		t.Errorf("the mode was not kept: %v, %v", info, err)
	}
}

func TestRecover(t *testing.T) {
	journal, _ := json.Marshal([]Change{change("a"), change("b")})
	for _, c := range []struct {
		name, a, b, want string
		journal          []byte
		refused          bool
	}{
		{"half done", "new", "old", "new new", journal, false},
		{"edited since", "old", "mine", "old mine " + JournalName, journal, true},
		{"damaged journal", "new", "old", "new old " + JournalName, journal[:9], true},
	} {
		root := folder(t, c.a, c.b)
		if err := Write(filepath.Join(root, JournalName), c.journal, 0o644); err != nil {
			t.Fatal(err)
		}
		if err := Recover(root); (err != nil) != c.refused || Interrupted(root) != c.refused || state(root) != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.name, state(root), err, c.want)
		}
	}
}
