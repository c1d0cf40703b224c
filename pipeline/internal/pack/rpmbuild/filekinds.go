package rpmbuild

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/spec"
)

// fileKind is one of rpm's file attributes: some files, and the dependencies that those give.
type fileKind struct {
	// name is the NAME of the macros that steer it, such as %__NAME_requires.
	name string
	// path is the default of %__NAME_path. A kind with none goes by content alone.
	path string
	// content, if set, stands for rpm's libmagic pattern.
	content func(f *inspected) bool
	find    func(f *inspected) ([]spec.Dependency, error)
	// partial is set if find only tells that rpmbuild would generate something, and roughly what.
	partial bool
}

// fileKinds are those of rpm 4.18. A source RPM passes the patterns on, so they keep to POSIX.
var fileKinds = []fileKind{
	{name: "elf", content: (*inspected).isELF, find: elfDependencies},
	{name: "script", content: (*inspected).isScript, find: scriptDependencies},
	{name: "pkgconfig", path: `^(%{_libdir}|%{_datadir})/pkgconfig/.*[.]pc$`, find: pkgconfigDependencies},
	{name: "python", path: `^(%{_prefix}/lib(64)?/python[0-9]+[.][0-9]+/.*[.](py[oc]?|so)|%{_bindir}/python[0-9]+[.][0-9]+)$`, find: pythonDependencies},
	{name: "desktop", path: `^%{_datadir}/applications/.*[.]desktop$`, find: desktopDependencies},
	{name: "metainfo", path: `^%{_datadir}/(appdata|metainfo)/.*[.](appdata|metainfo)[.]xml$`, find: metainfoDependencies},
	{name: "rpm_macro", path: `^%{_rpmmacrodir}/macros[.]`, find: macroDependencies},
	{name: "perl", content: (*inspected).isPerlScript, find: perlRequires, partial: true},
	{name: "perllib", path: `[.]pm$`, find: perlModuleDependencies, partial: true},
	{name: "pythondist", path: `/lib(64)?/python[0-9][.][0-9]+/site-packages/[^/]+[.](dist-info|egg-info|egg-link)$`, find: pythonDistDependencies, partial: true},
	{name: "font", path: `^/usr/share/fonts/`, content: (*inspected).isFont, find: fontDependencies, partial: true},
	{name: "ocaml", path: `[.](cma|cmi|cmo|cmx|cmxa)$`, content: (*inspected).isOCaml, find: ocamlDependencies, partial: true},
}

// inspected is a file of a package, with the means to read it.
type inspected struct {
	*listed
	// head is empty unless it is a regular file.
	head []byte
	// text follows links within the build. It gives "" for what cannot be read, of which rpm's generators say nothing either.
	text func() string
}

func (f *inspected) startsWith(marks ...string) bool {
	return slices.ContainsFunc(marks, func(mark string) bool { return bytes.HasPrefix(f.head, []byte(mark)) })
}

func (f *inspected) firstLine() string {
	line, _, _ := bytes.Cut(f.head, []byte("\n"))
	line, _, _ = bytes.Cut(line, []byte{0}) // The kernel stops there too.
	return string(line)
}

func (f *inspected) isScript() bool { return f.executable && f.startsWith("#!") }

func (f *inspected) isOCaml() bool { return f.startsWith("Caml1999") }

func (f *inspected) isFont() bool {
	return f.startsWith("\x00\x01\x00\x00", "OTTO", "ttcf", "wOFF", "wOF2", "\x80\x01", "%!PS-AdobeFont", "\x01fcp", "STARTFONT")
}

func named(relation spec.Relation, names ...string) (list []spec.Dependency) {
	for _, name := range names {
		list = append(list, spec.Dependency{Relation: relation, Name: name})
	}
	return list
}

func scriptDependencies(f *inspected) ([]spec.Dependency, error) {
	line := strings.TrimPrefix(f.firstLine(), "#!")
	var names []string
	for i, word := range strings.Fields(line) {
		if path.IsAbs(word) && (i == 0 || i == 1 && strings.Contains(line, "/bin/env")) {
			names = append(names, word)
		}
	}
	return named(spec.Requires, names...), nil
}

var (
	pythonProgram = lazily(`/usr/bin/python(\d+\.\d+)$`)
	pythonModule  = lazily(`/usr/lib\d*/python(\d+\.\d+)/`)
)

func pythonDependencies(f *inspected) ([]spec.Dependency, error) {
	if m := pythonProgram().FindStringSubmatch(f.Path); m != nil {
		return spec.ParseDependencies(spec.Provides, "python(abi) = "+m[1])
	}
	if m := pythonModule().FindStringSubmatch(f.Path); m != nil {
		return spec.ParseDependencies(spec.Requires, "python(abi) = "+m[1])
	}
	return nil, nil
}

var (
	desktopProgram = lazily(`(?m)^(Type[ \t]*=[ \t]*Application$|Exec[ \t]*=)`)
	desktopTypes   = lazily(`(?m)^MimeType[ \t]*=[ \t]*(.*)`)
)

func desktopDependencies(f *inspected) ([]spec.Dependency, error) {
	text := f.text()
	if !desktopProgram().MatchString(text) {
		return nil, nil
	}
	names := []string{"application()", "application(" + path.Base(f.Path) + ")"}
	if lines := desktopTypes().FindAllStringSubmatch(text, -1); lines != nil {
		for _, mimeType := range strings.Fields(strings.ReplaceAll(lines[len(lines)-1][1], ";", " ")) {
			names = append(names, "mimehandler("+mimeType+")")
		}
	}
	return named(spec.Provides, names...), nil
}

func metainfoDependencies(f *inspected) ([]spec.Dependency, error) {
	return named(spec.Provides, "metainfo()", "metainfo("+path.Base(f.Path)+")"), nil
}

func macroDependencies(f *inspected) ([]spec.Dependency, error) {
	var names []string
	for _, name := range spec.MacroNames(f.text()) {
		if !strings.HasPrefix(name, "__") {
			names = append(names, "rpm_macro("+name+")")
		}
	}
	return named(spec.Provides, names...), nil
}

var (
	perlInterpreter = lazily(`[/ ]perl[\d.]*(\s|$)`)
	perlProse       = lazily(`(?ms)^=[a-z].*?(^=cut|\z)|^__(END|DATA)__$.*`)
	perlUse         = lazily(`(?m)^(?:[ \t]*use|require)[ \t]+(\w[\w:.]*)[\t; ]`)
	perlPackage     = lazily(`(?m)^[ \t]*package[ \t]+([\w:]+)[ \tv\d._]*[;{]`)
	perlVersion     = lazily(`^v?[\d._]+$`)
)

func (f *inspected) isPerlScript() bool {
	return f.isScript() && perlInterpreter().MatchString(f.firstLine())
}

func perlNames(f *inspected, statement *regexp.Regexp) (names []string) {
	for _, m := range statement.FindAllStringSubmatch(perlProse().ReplaceAllString(f.text(), ""), -1) {
		if perlVersion().MatchString(m[1]) {
			names = append(names, "perl")
		} else if m[1] != "main" {
			names = append(names, "perl("+m[1]+")")
		}
	}
	return names
}

func perlRequires(f *inspected) ([]spec.Dependency, error) {
	return named(spec.Requires, perlNames(f, perlUse())...), nil
}

func perlModuleDependencies(f *inspected) ([]spec.Dependency, error) {
	return slices.Concat(named(spec.Requires, perlNames(f, perlUse())...), named(spec.Provides, perlNames(f, perlPackage())...)), nil
}

var pythonProject = lazily(`/python(\d\.\d+)/site-packages/([^-]+?)(-|\.[a-z-]+$)`)

func pythonDistDependencies(f *inspected) ([]spec.Dependency, error) {
	m := pythonProject().FindStringSubmatch(f.Path)
	if m == nil {
		return nil, nil
	}
	prefix := "python" + m[1] + "dist("
	project := strings.ToLower(strings.ReplaceAll(m[2], "_", "-"))
	return slices.Concat(named(spec.Provides, prefix+project+")"), named(spec.Requires, prefix+"...)")), nil
}

func fontDependencies(*inspected) ([]spec.Dependency, error) {
	return named(spec.Provides, "font(...)"), nil
}

func ocamlDependencies(*inspected) ([]spec.Dependency, error) {
	return slices.Concat(named(spec.Provides, "ocaml(...)"), named(spec.Requires, "ocaml(...)")), nil
}
