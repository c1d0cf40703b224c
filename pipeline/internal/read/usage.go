package read

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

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
	for _, source := range slices.Concat(s.Sources, s.Patches) {
		text = strings.ReplaceAll(text, rpmscript.SourceDir+"/"+source.FileName(), "")
	}
	return strings.Contains(text, rpmscript.SourceDir) || strings.Contains(text, "RPM_SOURCE_DIR")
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

// mayUse is false for a source that a build is sure not to read, such as a
// signature that only a source RPM would hold.
func mayUse(s *spec.Spec, source spec.Source) bool {
	text := ScriptText(s)
	return source.Number == 0 || strings.Contains(text, source.FileName()) || ReadsSourceDir(s) || ListsSources(s) ||
		slices.ContainsFunc(s.Patches, func(p spec.Source) bool { return p.Pos == source.Pos }) ||
		regexp.MustCompile(`%(auto)?setup\b.* -\w*[ab]`).MatchString(text)
}

// ListsSources reports whether a %files section takes a source as a document or a list.
func ListsSources(s *spec.Spec) bool {
	return slices.ContainsFunc(s.Packages, func(pkg *spec.Package) bool {
		return pkg.Files != nil && (strings.Contains(strings.Join(pkg.Files.Lists, " "), rpmscript.SourceDir) ||
			slices.ContainsFunc(pkg.Files.Lines, func(l spec.Line) bool { return strings.Contains(l.Text, rpmscript.SourceDir) }))
	})
}
