// Package elfarch tells which processor a program is for.
package elfarch

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
)

// HeadSize is how much of a file Of needs.
const HeadSize = 20

// Fits reports whether a file for the processor is may be on a machine of arch. Both are in Go's names.
func Fits(is, arch string) bool {
	return is == "" || is == arch || is == "386" && arch == "amd64" || is == "arm" && arch == "arm64"
}

// Of returns the processor of a program or a library. It returns "" for any other
// file, and for code that no server's processor runs, such as BPF or a GPU's.
func Of(head []byte) string {
	if len(head) < HeadSize || !bytes.HasPrefix(head, []byte(elf.ELFMAG)) {
		return ""
	}
	var order binary.ByteOrder = binary.LittleEndian
	if elf.Data(head[elf.EI_DATA]) == elf.ELFDATA2MSB {
		order = binary.BigEndian
	}
	if kind := elf.Type(order.Uint16(head[16:])); kind != elf.ET_EXEC && kind != elf.ET_DYN {
		return ""
	}
	names := map[elf.Machine]string{
		elf.EM_X86_64: "amd64", elf.EM_386: "386", elf.EM_AARCH64: "arm64", elf.EM_ARM: "arm",
		elf.EM_PPC64: "ppc64le", elf.EM_S390: "s390x", elf.EM_RISCV: "riscv64", elf.EM_LOONGARCH: "loong64",
	}
	machine := elf.Machine(order.Uint16(head[18:]))
	if machine == elf.EM_PPC64 && order == binary.BigEndian {
		return "ppc64"
	}
	return names[machine]
}
