package store

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyTheOwnerCanReadTheCache(t *testing.T) {
	for _, fresh := range []bool{false, true} {
		dir := t.TempDir()
		must(t, os.Mkdir(filepath.Join(dir, blobs), 0o700))
		must(t, os.Chmod(filepath.Join(dir, blobs), 0o775))
		Open(t.Context(), dir, t.TempDir(), fresh)
		folders, err := os.ReadDir(dir)
		must(t, err)
		for _, folder := range folders {
			info, err := folder.Info()
			must(t, err)
			if info.Mode().Perm() != 0o700 {
				t.Errorf("%s has the mode %v", folder.Name(), info.Mode())
			}
		}
	}
}

func TestEvictUsedSparesDownloadsAndOtherRuns(t *testing.T) {
	dir := t.TempDir()
	open := func() *Store { return Open(t.Context(), dir, t.TempDir(), false) }
	put := func(s *Store, text string) {
		_, err := s.PutBytes([]byte(text))
		must(t, err)
		s.PutResult(KeyOf(text), true)
	}
	earlier := open()
	put(earlier, "reused")
	put(earlier, "unrelated")

	run := open()
	run.GetResult(KeyOf("reused"), new(bool))
	run.Get(Digest([]byte("reused")))
	put(run, "made")
	run.MarkDownload(Digest([]byte("download")))
	put(run, "download")
	folder, err := run.Folder("compiler")
	must(t, err)
	must(t, os.WriteFile(filepath.Join(folder, "object"), nil, 0o644))
	must(t, run.EvictUsed())
	if _, err := os.Stat(folder); err == nil {
		t.Error("the compiler's cache stayed")
	}

	later := open()
	for text, want := range map[string]bool{"reused": false, "made": false, "unrelated": true, "download": true} {
		if _, got := later.Get(Digest([]byte(text))); got != want {
			t.Errorf("the blob %q is there: %v", text, got)
		}
		if got := later.GetResult(KeyOf(text), new(bool)); got != (text == "unrelated") {
			t.Errorf("the result %q is there: %v", text, got)
		}
	}
}
