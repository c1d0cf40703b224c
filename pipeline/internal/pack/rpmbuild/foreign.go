package rpmbuild

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmfile"
	"github.com/caasrel/caasrel/spec"
)

var machines = map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64", elf.EM_PPC64: "ppc64le", elf.EM_S390: "s390x"}

// foreignPrograms warns of programs that the package's hosts cannot run, as
// `uname -m` in a script gives for all but this machine's architecture.
func foreignPrograms(pkg rpmfile.Package, arch spec.Arch) (warnings []string) {
	for _, f := range pkg.Contents {
		if pkg.Arch == "noarch" || f.Content.Size == 0 || !strings.Contains(f.Path, "bin/") && !strings.Contains(f.Path, "/libexec/") {
			continue
		}
		head := f.Content.Head(20)
		if len(head) < 20 || !bytes.HasPrefix(head, []byte(elf.ELFMAG)) {
			continue
		}
		machine := binary.LittleEndian.Uint16(head[18:])
		if elf.Data(head[elf.EI_DATA]) == elf.ELFDATA2MSB {
			machine = binary.BigEndian.Uint16(head[18:])
		}
		if is := machines[elf.Machine(machine)]; is != "" && is != arch.Go {
			warnings = append(warnings, fmt.Sprintf("%s is a program for %s, in a package for %s; choose it by %%{goarch}", f.Path, is, arch.Go))
		}
	}
	return warnings
}
