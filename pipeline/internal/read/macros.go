package read

import (
	"bytes"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/caasrel/caasrel/spec"
)

var macroName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%\{?[!?]*(\w+)`) })

var getenvUse = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%\{(getenv:\w+)\}`) })

// largestList bounds the files in which lateMacros looks.
const largestList = 1 << 20

// PackingMacros returns the macros that steer how a spec is built and packed, although it need not name them.
func PackingMacros() []string {
	var frames []string
	for _, step := range StepNames {
		frames = append(frames, "__spec_"+step+"_cmd", "__spec_"+step+"_template", "__spec_"+step+"_post")
	}
	return slices.Concat(frames, spec.TagMacros(), RefusedMacros(), []string{
		"_buildhost", "_changelog_trimtime", "_changelog_trimage", "_source_payload", "_srcdefattr", "__docdir_path", "__patch", "_default_patch_flags",
		"__check_files", "_duplicate_files_terminate_build", "_empty_manifest_terminate_build",
		"buildroot", "buildsubdir", "optflags", "_binary_payload", "_binaries_in_noarch_packages_terminate_build",
		"_unpackaged_files_terminate_build", "_missing_doc_files_terminate_build",
		"__spec_install_post", "__os_install_post", "__brp_compress",
		"_use_internal_dependency_generator", "__find_requires", "__find_provides", "__elf_requires", "__elf_provides", "__script_requires",
		"__arch_install_post", "__brp_remove_la_files", "_local_file_attrs", "_newer_glibc_terminate_build",
	}, shapingMacros, generatorMacros())
}

// RefusedMacros returns the macros that steer rpmbuild in a way that the built-in writer cannot follow.
func RefusedMacros() []string {
	return []string{
		"_build_in_place", "_noPayloadPrefix", "_build_pkgcheck", "_build_pkgcheck_set", "_build_pkgcheck_srpm",
		"_sudo", "_remsh", "_remsudo", "_remchroot",
	}
}

// generatorMacros steer the dependency generators for particular kinds of file.
func generatorMacros() (names []string) {
	for _, kind := range []string{"desktop", "font", "metainfo", "ocaml", "perl", "perllib", "pkgconfig", "python", "pythondist", "rpm_macro"} {
		for _, setting := range []string{"requires", "provides", "path", "exclude_path", "magic"} {
			names = append(names, "__"+kind+"_"+setting)
		}
	}
	return names
}

// lateMacroNames returns the macros that a build may see although the spec does not
// use them: in a file named with -f, or as $RPM_OPT_FLAGS.
func lateMacroNames(s *spec.Spec, items []Item) (names []string) {
	texts := []string{ScriptText(s)}
	if strings.Contains(texts[0], "RPM_OPT_FLAGS") {
		names = append(names, "optflags")
	}
	if slices.ContainsFunc(s.Lines, func(l spec.SectionLine) bool { return l.Heading && strings.Contains(l.Text, " -f") }) {
		for _, item := range items {
			texts = append(texts, mayBeList(item))
		}
		for _, m := range macroName().FindAllStringSubmatch(strings.Join(texts, "\n"), -1) {
			names = append(names, m[1])
		}
		for _, m := range getenvUse().FindAllStringSubmatch(strings.Join(texts, "\n"), -1) {
			names = append(names, m[1])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// lateMacros returns the outside macros behind those names, less those that the spec uses itself.
func lateMacros(s *spec.Spec, names []string) Fingerprint {
	late := Fingerprint{}
	for macro, body := range s.AfterUsing(names...).ExternalMacros() {
		late[macroEntry+macro] = body
	}
	for macro := range s.ExternalMacros() {
		delete(late, macroEntry+macro)
	}
	return late
}

// mayBeList returns the text of an item that a file named with -f may come from.
func mayBeList(item Item) string {
	if item.Template != nil {
		return item.Template.Text
	}
	info, err := os.Stat(item.Path)
	if err != nil || !item.Mode.IsRegular() || info.Size() > largestList || strings.HasSuffix(item.Name, ".spec") {
		return ""
	}
	data, _ := os.ReadFile(item.Path) // A build reports a file that cannot be read.
	if bytes.IndexByte(data, 0) >= 0 {
		return ""
	}
	return string(data)
}

// AddUnnamedMacros enters the outside macros that shape an RPM although its spec does not name them.
func (f Fingerprint) AddUnnamedMacros(s *spec.Spec, items []Item) {
	f.addShapingMacros(s)
	maps.Copy(f, lateMacros(s, PackingMacros()))
	maps.Copy(f, lateMacros(s, lateMacroNames(s, items)))
}

func (f Fingerprint) addShapingMacros(s *spec.Spec) {
	for _, name := range shapingMacros {
		if body, ok := s.ExternalMacro(name); ok {
			f[macroEntry+name] = body
		}
	}
}
