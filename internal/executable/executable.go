// Package executable tells what the kernel and the dynamic loader need in order to run a file.
package executable

import (
	"bytes"
	"debug/elf"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/caasrel/caasrel/internal/elfarch"
)

// Facts describe a script, a program or a library. They are zero for any other file.
type Facts struct {
	// Script has the interpreter that follows #!, and its argument if there is one.
	Script []string `json:",omitempty"`
	ELF    bool     `json:",omitempty"`
	// Arch is the processor by Go's name, or "" if it is none that runs containers.
	Arch      string `json:",omitempty"`
	Truncated bool   `json:",omitempty"`
	Loader    string `json:",omitempty"`
	// Needed names its libraries, and RPath and RunPath say where it looks for them.
	Needed  []string `json:",omitempty"`
	RPath   string   `json:",omitempty"`
	RunPath string   `json:",omitempty"`
	// Wants has the symbol versions that it needs of each library, and Defines its own.
	Wants   map[string][]string `json:",omitempty"`
	Defines []string            `json:",omitempty"`
}

// HeadSize is how much of a script's first line Linux reads.
const HeadSize = 256

// OfHead returns what a file's first bytes show. That is all, unless it is an ELF file.
func OfHead(head []byte) Facts {
	line, isScript := bytes.CutPrefix(head, []byte("#!"))
	if !isScript {
		return Facts{ELF: bytes.HasPrefix(head, []byte(elf.ELFMAG)), Arch: elfarch.Of(head)}
	}
	// As for the kernel, a carriage return is part of the name.
	text, _, _ := strings.Cut(string(line), "\n")
	text = strings.Trim(strings.ToValidUTF8(text, "?"), " \t")
	if end := strings.IndexAny(text, " \t"); end >= 0 {
		return Facts{Script: []string{text[:end], strings.TrimLeft(text[end:], " \t")}}
	}
	return Facts{Script: []string{text}}
}

// Read describes a file. What cannot be read of an ELF file is left out.
func Read(r io.ReaderAt) Facts {
	head := make([]byte, HeadSize)
	n, _ := r.ReadAt(head, 0)
	facts := OfHead(head[:n])
	if facts.ELF {
		facts.readELF(r)
	}
	return facts
}

func (facts *Facts) readELF(r io.ReaderAt) {
	// debug/elf is not hardened against damaged files.
	defer func() { _ = recover() }()
	f, err := elf.NewFile(r)
	if err != nil {
		facts.Truncated = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		return
	}
	for _, segment := range f.Progs {
		if segment.Type == elf.PT_INTERP {
			name, _ := io.ReadAll(io.LimitReader(segment.Open(), 4096))
			facts.Loader, _, _ = strings.Cut(string(name), "\x00")
		}
	}
	paths := func(tag elf.DynTag) string {
		values, _ := f.DynString(tag)
		return strings.Join(values, ":")
	}
	facts.Needed, _ = f.ImportedLibraries()
	facts.RPath = paths(elf.DT_RPATH)
	facts.RunPath = paths(elf.DT_RUNPATH)
	needs, _ := f.DynamicVersionNeeds()
	facts.Wants = map[string][]string{}
	for _, library := range needs {
		for _, need := range library.Needs {
			if need.Flags&elf.VER_FLG_WEAK == 0 {
				facts.Wants[library.Name] = append(facts.Wants[library.Name], need.Dep)
			}
		}
	}
	versions, _ := f.DynamicVersions()
	for _, version := range versions {
		facts.Defines = append(facts.Defines, version.Name)
	}
}

// maxInMemory is the size up to which OfStream needs no temporary file.
const maxInMemory = 2 << 20

// OfStream describes a file that can be read only from start to end.
func OfStream(r io.Reader, size int64) (Facts, error) {
	head := make([]byte, min(size, HeadSize))
	if _, err := io.ReadFull(r, head); err != nil {
		return Facts{}, err
	}
	if facts := OfHead(head); !facts.ELF {
		return facts, nil
	}
	whole := io.MultiReader(bytes.NewReader(head), r)
	if size <= maxInMemory {
		data := make([]byte, size)
		_, err := io.ReadFull(whole, data)
		return Read(bytes.NewReader(data)), err
	}
	spool, err := os.CreateTemp("", "caasrel-program")
	if err != nil {
		return Facts{}, err
	}
	defer spool.Close()
	if err := os.Remove(spool.Name()); err != nil {
		return Facts{}, err
	}
	_, err = io.Copy(spool, whole)
	return Read(spool), err
}

// Defect says why no kernel starts the file, or returns "".
func (facts *Facts) Defect() string {
	switch {
	case facts.Truncated:
		return "is a program that is cut short"
	case !facts.ELF && facts.Script == nil:
		return "is neither a program nor a script that starts with #!"
	}
	return ""
}
