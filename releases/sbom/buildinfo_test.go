package sbom

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func TestAProgramThatWasEditedIsStillListed(t *testing.T) {
	original, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		t.Fatal(err)
	}
	program, err := elf.NewFile(bytes.NewReader(original))
	if err != nil || program.Class != elf.ELFCLASS64 {
		t.Skip("the test edits a 64-bit program")
	}
	for name, c := range map[string]struct {
		offset, size uint64
		want         string
	}{
		"an empty first segment":    {64, 56, runtime.Version()},
		"damaged build information": {program.Section(".go.buildinfo").Offset, 32, ""},
	} {
		edited := bytes.Clone(original)
		clear(edited[c.offset:][:c.size])
		file := filepath.Join(t.TempDir(), "program")
		if err := os.WriteFile(file, edited, 0o600); err != nil {
			t.Fatal(err)
		}
		var facts Facts
		if facts.readProgram(file); len(facts.Modules) == 0 || facts.Modules[0] != (Module{stdlib, c.want}) {
			t.Errorf("with %s: got %v", name, facts.Modules)
		}
	}
}
