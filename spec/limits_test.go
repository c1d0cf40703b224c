package spec

import (
	"fmt"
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

// numbered returns a spec with a line for each number from 1 to n.
func numbered(format string, n int) Options {
	text := []byte("Name: a\nVersion: 1\nRelease: 1\n")
	for i := 1; i <= n; i++ {
		text = fmt.Appendf(text, format, i)
	}
	return Options{Overlay: map[string][]byte{"a.spec": text}}
}

func TestItemsAreBounded(t *testing.T) {
	for format, limit := range map[string]int{"Source%d: f\n": maxItems, "Patch%d: f\n": maxItems, "%%package p%d\n": maxItems - 1} {
		if _, err := Parse("a.spec", numbered(format, limit)); err != nil {
			t.Error(err)
		}
		if _, err := Parse("a.spec", numbered(format, limit+1)); err == nil || !strings.Contains(err.Error(), "limit of 20000") {
			t.Errorf("%q: got %v", format, err)
		}
	}
}

// A build looks up a macro for each source. Copying is what would make that slow, so the test counts bytes.
func TestWorkGrowsLinearlyWithSources(t *testing.T) {
	allocated := func(n int) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		s, err := Parse("a.spec", numbered("Source%d: f\n", n))
		if err != nil {
			t.Fatal(err)
		}
		for range s.Sources {
			s.Macro("_sourcedir")
		}
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	if few, many := allocated(400), allocated(4000); many > 20*few {
		t.Errorf("400 sources take %d bytes, and 4000 take %d", few, many)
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
