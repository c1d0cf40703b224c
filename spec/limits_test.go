package spec

import (
	"runtime"
	"strings"
	"testing"
)

func TestLinesAreBounded(t *testing.T) {
	text := "Name: a\nVersion: 1\nRelease: 1\n%if 0\n" + strings.Repeat("\n", maxLines) + "%endif\n"
	_, err := Parse("a.spec", Options{Overlay: map[string][]byte{"a.spec": []byte(text)}})
	if err == nil || !strings.Contains(err.Error(), "limit of 500000 lines") {
		t.Errorf("got %v", err)
	}
}

func TestSourcesAreBounded(t *testing.T) {
	p := &parser{Spec: &Spec{Sources: make([]Source, maxItems)}}
	if err := p.addSource("source", "", Line{Text: "file"}); err == nil || !strings.Contains(err.Error(), "limit of 20000 sources") {
		t.Errorf("got %v", err)
	}
}

func TestLongListOfDependencies(t *testing.T) {
	var before, after runtime.MemStats
	text := strings.Repeat("a ", 20_000)
	runtime.ReadMemStats(&before)
	words, _ := dependencyWords(text)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; len(words) != 20_000 || allocated > 40<<20 {
		t.Errorf("%d words took %d bytes", len(words), allocated)
	}
	tooLong := []byte("Requires: " + strings.Repeat("a ", maxTagBytes))
	if _, err := Parse("a.spec", Options{Overlay: map[string][]byte{"a.spec": tooLong}}); err == nil || !strings.Contains(err.Error(), "limit of 4 MiB") {
		t.Errorf("got %v", err)
	}
}
