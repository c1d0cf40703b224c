package process

import (
	"bytes"
	"slices"

	"github.com/caasrel/caasrel/internal/safefile"
)

// IsProgram goes by a file's content, because some file systems mark every file executable.
func IsProgram(path string) bool {
	const script, elf, machO, fatMachO = "#!", "\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe"
	head := safefile.Head(path)
	return slices.ContainsFunc([]string{script, elf, machO, fatMachO}, func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) })
}
