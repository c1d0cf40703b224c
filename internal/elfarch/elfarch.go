// Package elfarch tells which processor a program is for.
package elfarch

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
)

// HeadSize is how much of a file Mismatch needs.
const HeadSize = 20

// Mismatch returns the architecture of a program or a library that cannot run on
// arch, and "" for any other file. Both are in Go's names.
func Mismatch(head []byte, arch string) string {
	is := of(head)
	if is == arch || is == "386" && arch == "amd64" || is == "arm" && arch == "arm64" {
		return ""
	}
	return is
}

func of(head []byte) string {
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
		elf.EM_PPC64: "ppc64le", elf.EM_S390: "s390x", elf.EM_RISCV: "riscv64",
	}
	return names[elf.Machine(order.Uint16(head[18:]))]
}
