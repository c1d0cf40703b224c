package read

import (
	"index/suffixarray"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/rpm/rpmscript"
)

// StepNames are the sections that a build runs, in order.
var StepNames = []string{"prep", "conf", "build", "install", "check"}

// ScriptText returns all that a spec runs on the build machine.
func ScriptText(s *spec.Spec) string {
	var all []string
	for _, name := range StepNames {
		if step := s.Steps[name]; step != nil {
			all = append(all, step.Body())
		}
	}
	return strings.Join(all, "\n")
}

// ReadsSourceDir reports whether the scripts use more of %{_sourcedir} than the
// declared sources.
func ReadsSourceDir(s *spec.Spec) bool {
	text := ScriptText(s)
	if regexp.MustCompile(`dirname +["']?` + regexp.QuoteMeta(rpmscript.SourceDir)).MatchString(text) {
		return true
	}
	declared := map[string]bool{}
	for _, source := range slices.Concat(s.Sources, s.Patches) {
		declared["/"+source.FileName()] = true
	}
	for _, rest := range strings.Split(text, rpmscript.SourceDir)[1:] {
		if !startsWithAny(rest, declared) {
			return true
		}
	}
	return strings.Contains(text, "RPM_SOURCE_DIR")
}

// startsWithAny reports whether text starts with one of the paths, each a slash and a file's name.
func startsWithAny(text string, paths map[string]bool) bool {
	const longestName = 255
	for end := range min(len(text), 1+longestName) {
		if paths[text[:end+1]] {
			return true
		}
	}
	return false
}

// namedInSourceDir returns the paths below %{_sourcedir} that the scripts spell out.
func namedInSourceDir(s *spec.Spec) (names []string) {
	pattern := regexp.MustCompile(`(?:` + regexp.QuoteMeta(rpmscript.SourceDir) + `|RPM_SOURCE_DIR\}?)"?/([\w.+@~/-]+)`)
	for _, m := range pattern.FindAllStringSubmatch(ScriptText(s), -1) {
		if filepath.IsLocal(m[1]) {
			names = append(names, filepath.Clean(m[1]))
		}
	}
	return names
}

// mayUseOf returns a test that is false for a source that a build is sure not
// to read, such as a signature that only a source RPM would hold.
func mayUseOf(s *spec.Spec) func(spec.Source) bool {
	text := ScriptText(s)
	usesAny := sync.OnceValue(func() bool {
		return ReadsSourceDir(s) || ListsSources(s) || regexp.MustCompile(`%(auto)?setup\b.* -\w*[ab]`).MatchString(text)
	})
	index := sync.OnceValue(func() *suffixarray.Index { return suffixarray.New([]byte(text)) })
	isPatch := map[spec.Pos]bool{}
	for _, patch := range s.Patches {
		isPatch[patch.Pos] = true
	}
	return func(source spec.Source) bool {
		return source.Number == 0 || isPatch[source.Pos] || usesAny() || len(index().Lookup([]byte(source.FileName()), 1)) > 0
	}
}

// ListsSources reports whether a %files section takes a source as a document or a list.
func ListsSources(s *spec.Spec) bool {
	return slices.ContainsFunc(s.Packages, func(pkg *spec.Package) bool {
		return pkg.Files != nil && (strings.Contains(strings.Join(pkg.Files.Lists, " "), rpmscript.SourceDir) ||
			slices.ContainsFunc(pkg.Files.Lines, func(l spec.Line) bool { return strings.Contains(l.Text, rpmscript.SourceDir) }))
	})
}

// Compiles reports whether a spec has a %conf or %build section with a command in it.
func Compiles(s *spec.Spec) bool {
	isCommand := func(l spec.Line) bool {
		text := strings.TrimSpace(l.Text)
		return text != "" && !strings.HasPrefix(text, "#")
	}
	return slices.ContainsFunc([]string{"conf", "build"}, func(name string) bool {
		return s.Steps[name] != nil && slices.ContainsFunc(s.Steps[name].Lines, isCommand)
	})
}
