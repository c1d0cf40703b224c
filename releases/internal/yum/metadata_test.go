package yum

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"
)

// generation returns metadata that differs for each n.
func generation(t *testing.T, dir string, n int) Metadata {
	t.Helper()
	var p described
	p.primary.Location.Href = fmt.Sprintf("%d.rpm", n)
	m, err := newMetadata(t.Context(), []described{p}, nil, func(lists []indexEntry) int64 { return revision(dir, lists) })
	if err != nil {
		t.Fatal(err)
	}
	m[signatureName] = fmt.Appendf(nil, "signature %d", n)
	return m
}

func install(t *testing.T, dir string, m Metadata) {
	t.Helper()
	previous, err := ReadMetadata(dir)
	if err == nil {
		err = m.install(dir, previous)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func listsPresent(dir string, m Metadata) bool {
	for name := range m {
		if _, err := os.Stat(filepath.Join(dir, MetadataDir, name)); err != nil {
			return false
		}
	}
	return true
}

func TestThePreviousListsStayUntilTheNextChange(t *testing.T) {
	dir := t.TempDir()
	first := generation(t, dir, 1)
	install(t, dir, first)
	install(t, dir, generation(t, dir, 2))
	install(t, dir, generation(t, dir, 2))
	if !listsPresent(dir, first) {
		t.Error("a client with the previous index finds no lists")
	}
	install(t, dir, generation(t, dir, 3))
	if listsPresent(dir, first) {
		t.Error("old lists pile up")
	}
}

func TestWhatAKilledRunLeavesBlocksNothing(t *testing.T) {
	dir := t.TempDir()
	install(t, dir, generation(t, dir, 1))
	unfinished := Metadata{IndexName: []byte("<repo")}
	if err := unfinished.write(filepath.Join(dir, nextDir)); err != nil {
		t.Fatal(err)
	}
	if listed, err := Listed(dir); err != nil || listed["1.rpm"] == "" {
		t.Fatalf("got %v, %v", listed, err)
	}
	next := generation(t, dir, 2)
	install(t, dir, next)
	if got, err := ReadMetadata(dir); err != nil || !maps.EqualFunc(got, next, bytes.Equal) {
		t.Errorf("the new metadata is not in place: %v", err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}
