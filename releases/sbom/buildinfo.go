package sbom

import (
	"debug/buildinfo"
	"debug/elf"
	"io"
	"os"
	"slices"
)

// readBuildInfo returns nil for a file that is no Go program. For one whose build information
// is damaged it returns an empty one, so that the program is listed with a Go of no known version.
func readBuildInfo(file string) *buildinfo.BuildInfo {
	f, err := os.Open(file)
	if err != nil {
		return nil
	}
	defer f.Close()
	if info, err := buildinfo.Read(f); err == nil {
		return info
	}
	program, err := elf.NewFile(f)
	if err != nil {
		return nil
	}
	// A file of debug symbols has the section, but not its content.
	if section := program.Section(".go.buildinfo"); section == nil || section.Type != elf.SHT_PROGBITS {
		return nil
	}
	if info, err := buildinfo.Read(withoutEmptySegments(f, program)); err == nil {
		return info
	}
	return &buildinfo.BuildInfo{}
}

// withoutEmptySegments shows each empty segment as a copy of another. Go's reader takes an empty segment at
// address 0 to hold every address, which matters once patchelf has sorted it to the front.
func withoutEmptySegments(file io.ReaderAt, program *elf.File) io.ReaderAt {
	var header [64]byte
	filled := slices.IndexFunc(program.Progs, func(p *elf.Prog) bool { return p.Filesz > 0 })
	if _, err := file.ReadAt(header[:], 0); err != nil || filled < 0 {
		return file
	}
	order := program.ByteOrder
	offset, size := int64(order.Uint64(header[32:])), int(order.Uint16(header[54:]))
	if program.Class == elf.ELFCLASS32 {
		offset, size = int64(order.Uint32(header[28:])), int(order.Uint16(header[42:]))
	}
	table := make([]byte, size*len(program.Progs))
	if _, err := file.ReadAt(table, offset); err != nil {
		return file
	}
	for i, p := range program.Progs {
		if p.Filesz == 0 {
			copy(table[i*size:], table[filled*size:][:size])
		}
	}
	return patched{file, offset, table}
}

// patched is a file with other data at one offset.
type patched struct {
	file   io.ReaderAt
	offset int64
	data   []byte
}

func (p patched) ReadAt(buffer []byte, at int64) (int, error) {
	n, err := p.file.ReadAt(buffer, at)
	if start := max(at, p.offset); start < at+int64(n) && start < p.offset+int64(len(p.data)) {
		copy(buffer[start-at:n], p.data[start-p.offset:])
	}
	return n, err
}
