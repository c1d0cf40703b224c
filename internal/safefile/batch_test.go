package safefile

import (
	"os"
	"path/filepath"
	"testing"
)

func TestABatchChangesNoNameBeforeItsCommit(t *testing.T) {
	for _, commit := range []bool{false, true} {
		dir := t.TempDir()
		key := filepath.Join(dir, "key")
		if err := os.WriteFile(key, []byte("old"), 0o644); err != nil {
			t.Fatal(err)
		}
		var batch Batch
		if err := batch.Add(key, []byte("new"), 0o600); err != nil {
			t.Fatal(err)
		}
		if !Holds(key, []byte("old")) {
			t.Error("the key changed before the commit")
		}
		if commit {
			if err := batch.Commit(); err != nil {
				t.Fatal(err)
			}
		}
		batch.Close()
		if isWritten(key, []byte("new"), 0o600) != commit {
			t.Errorf("with commit %t, the key is wrong", commit)
		}
		if entries, _ := os.ReadDir(dir); len(entries) != 1 {
			t.Errorf("with commit %t, the folder has %v", commit, entries)
		}
	}
}
