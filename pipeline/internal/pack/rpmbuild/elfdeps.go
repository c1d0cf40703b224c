package rpmbuild

import (
	"debug/elf"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/spec"
)

func (f *inspected) isELF() bool { return f.startsWith(elf.ELFMAG) }

func elfDependencies(f *inspected) ([]spec.Dependency, error) {
	file, err := os.Open(f.Content.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	requires, provides := elfNames(file, path.Base(f.Path), f.executable)
	return slices.Concat(named(spec.Requires, requires...), named(spec.Provides, provides...)), nil
}

// elfNames names libraries and symbol versions as rpm's elfdeps does.
func elfNames(r io.ReaderAt, fileName string, executable bool) (requires, provides []string) {
	f, err := elf.NewFile(r)
	if err != nil || f.Type != elf.ET_DYN && f.Type != elf.ET_EXEC {
		return nil, nil
	}
	add := func(list *[]string, library, version string) {
		switch {
		case !strings.Contains(library, ".so") || !strings.HasPrefix(library, "lib") && !strings.HasPrefix(library, "ld"):
		case f.Class == elf.ELFCLASS64:
			*list = append(*list, library+"("+version+")(64bit)")
		case version != "":
			*list = append(*list, library+"("+version+")")
		default:
			*list = append(*list, library)
		}
	}
	has := func(tag elf.DynTag) bool { values, _ := f.DynValue(tag); return len(values) > 0 }
	if executable || !slices.ContainsFunc(f.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		libraries, _ := f.ImportedLibraries()
		for _, library := range libraries {
			add(&requires, library, "")
		}
		needs, _ := f.DynamicVersionNeeds()
		for _, library := range needs {
			for _, need := range library.Needs {
				add(&requires, library.Name, need.Dep)
			}
		}
		if has(elf.DT_GNU_HASH) && !has(elf.DT_HASH) {
			requires = append(requires, "rtld(GNU_HASH)")
		}
	}
	sonames, _ := f.DynString(elf.DT_SONAME)
	soname := fileName
	if len(sonames) > 0 {
		soname = sonames[0]
	}
	if f.Type == elf.ET_DYN && !has(elf.DT_DEBUG) {
		add(&provides, soname, "")
	}
	versions, _ := f.DynamicVersions()
	for _, v := range versions {
		if v.Flags&elf.VER_FLG_BASE == 0 {
			add(&provides, soname, v.Name)
		}
	}
	return requires, provides
}
