package rpmbuild

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/spec"
)

func TestTheStockComponentsAreCached(t *testing.T) {
	paths, _ := filepath.Glob("../../../../components/*/*.spec")
	if len(paths) == 0 {
		t.Fatal("there is no stock spec")
	}
	for _, path := range paths {
		s, err := spec.Parse(path, spec.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if !(Request{Spec: s}).isCacheable() {
			t.Errorf("%s would be built every time", path)
		}
	}
}

// A macro that packing reads, but that is no input, would let a stale result be reused.
func TestEveryMacroThatPackingReadsIsAnInput(t *testing.T) {
	files, _ := filepath.Glob("*.go")
	use := regexp.MustCompile(`\.(?:Macro|Defines)\("(\w+)"\)`)
	found := 0
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range use.FindAllStringSubmatch(string(text), -1) {
			found++
			// %dist only decides whether a build is refused, and the cache's key has it.
			if !slices.Contains(read.PackingMacros(), match[1]) && match[1] != "dist" {
				t.Errorf("%s reads %%%s, which read.PackingMacros lacks", file, match[1])
			}
		}
	}
	if found == 0 {
		t.Error("no use of a macro was found")
	}
}
