package rpmbuild

import (
	"bytes"
	"cmp"
	"debug/elf"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmfile"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/rpm/rpmsense"
)

// The flags that rpm gives to generated dependencies.
const (
	foundRequires uint32 = 1 << 14
	foundProvides uint32 = 1 << 15
	configFlag    uint32 = 1 << 28
)

var relationWords = map[spec.Relation]string{spec.Requires: "requires", spec.Provides: "provides"}

// generator finds the dependencies that a spec does not spell out.
type generator struct {
	pkg  rpmfile.Package
	arch spec.Arch
	on   map[spec.Relation]bool
	// skipName and skipPath are the %__requires_exclude family.
	skipName, skipPath map[spec.Relation]*regexp.Regexp
	binariesAllowed    bool
	// off has the names of rpm's generators that the spec turns off.
	off []string
}

// generatorsOff lists those that are defined as nothing, as vendors' specs do.
func generatorsOff(s *spec.Spec) []string {
	names := []string{"__elf_requires", "__elf_provides", "__script_requires"}
	if s.Macro("_use_internal_dependency_generator") == "0" {
		names = []string{"__find_requires", "__find_provides"}
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return !s.Defines(name) || !slices.Contains([]string{"", ":", "true", "/bin/true", "/usr/bin/true"}, strings.TrimSpace(s.Macro(name)))
	})
}

func newGenerator(s *spec.Spec, pkg rpmfile.Package, arch spec.Arch) (*generator, error) {
	enabled := func(tag string) bool {
		return !slices.Contains([]string{"no", "false", "off", "0"}, strings.ToLower(cmp.Or(pkg.Tag(tag), pkg.Tag("autoreqprov"))))
	}
	g := &generator{
		pkg: pkg, arch: arch, off: generatorsOff(s), on: map[spec.Relation]bool{spec.Requires: enabled("autoreq"), spec.Provides: enabled("autoprov")},
		skipName: map[spec.Relation]*regexp.Regexp{}, skipPath: map[spec.Relation]*regexp.Regexp{},
		binariesAllowed: pkg.Arch != "noarch" || s.Macro("_binaries_in_noarch_packages_terminate_build") == "0",
	}
	for relation, word := range relationWords {
		for suffix, into := range map[string]map[spec.Relation]*regexp.Regexp{"_exclude": g.skipName, "_exclude_from": g.skipPath} {
			name := "__" + word + suffix
			if pattern := s.Macro(name); pattern != "" {
				var err error
				into[relation], err = regexp.Compile(pattern)
				if err != nil {
					return nil, problem.New("%%%s is no regular expression: %w", name, err).Hint("correct it")
				}
			}
		}
	}
	return g, nil
}

// implied returns what a package provides by existing, and by having configuration.
func (g *generator) implied() []spec.Dependency {
	own := spec.Dependency{Relation: spec.Provides, Name: g.pkg.Name, Flags: rpmsense.Equal, Version: g.pkg.EVR().String()}
	list := []spec.Dependency{own}
	if g.pkg.Arch != "noarch" {
		withISA := own
		withISA.Name += "(" + g.arch.ISA + ")"
		list = append(list, withISA)
	}
	if slices.ContainsFunc(g.pkg.Contents, func(f *rpmfile.File) bool { return f.Flags&rpmfile.Config != 0 }) {
		for relation, on := range g.on {
			if on {
				list = append(list, spec.Dependency{Relation: relation, Name: "config(" + own.Name + ")", Flags: rpmsense.Equal | configFlag, Version: own.Version})
			}
		}
	}
	return list
}

// inspect returns the dependencies of one regular file.
func (g *generator) inspect(f *listed) ([]spec.Dependency, error) {
	if !g.on[spec.Requires] && !g.on[spec.Provides] || f.Flags&rpmfile.Doc != 0 {
		return nil, nil
	}
	head := f.Content.Head(256)
	names := map[spec.Relation][]string{}
	kind := "script"
	if bytes.HasPrefix(head, []byte(elf.ELFMAG)) {
		kind = "elf"
		if !g.binariesAllowed {
			return nil, problem.New("%s is a binary, in a noarch package", f.Path).Hint("remove `BuildArch: noarch`")
		}
		file, err := os.Open(f.Content.Path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		names[spec.Requires], names[spec.Provides] = elfDependencies(file, path.Base(f.Path), f.executable)
	} else if line, ok := bytes.CutPrefix(head, []byte("#!")); ok && f.Mode&0o111 != 0 {
		line, _, _ = bytes.Cut(line, []byte("\n"))
		line, _, _ = bytes.Cut(line, []byte{0}) // The kernel stops there too.
		for i, word := range strings.Fields(string(line)) {
			if path.IsAbs(word) && (i == 0 || i == 1 && bytes.Contains(line, []byte("/bin/env"))) {
				names[spec.Requires] = append(names[spec.Requires], word)
			}
		}
	}
	matches := func(re *regexp.Regexp, s string) bool { return re != nil && re.MatchString(s) }
	var list []spec.Dependency
	for relation, flags := range map[spec.Relation]uint32{spec.Requires: foundRequires, spec.Provides: foundProvides} {
		if word := relationWords[relation]; slices.Contains(g.off, "__"+kind+"_"+word) || slices.Contains(g.off, "__find_"+word) {
			continue
		}
		for _, name := range names[relation] {
			if g.on[relation] && !matches(g.skipPath[relation], f.Path) && !matches(g.skipName[relation], name) {
				list = append(list, spec.Dependency{Relation: relation, Name: name, Flags: flags})
			}
		}
	}
	return list, nil
}

// elfDependencies names libraries and symbol versions as rpm's elfdeps does.
func elfDependencies(r io.ReaderAt, fileName string, executable bool) (requires, provides []string) {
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
