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

// largestList bounds the files in which lateMacros looks.
const largestList = 1 << 20

// lateMacros returns the outside macros that a spec does not use itself, but that
// its build sees: in a file named with -f, or as $RPM_OPT_FLAGS.
func lateMacros(s *spec.Spec, items []Item) Fingerprint {
	texts := []string{ScriptText(s)}
	names := map[string]bool{"optflags": strings.Contains(texts[0], "RPM_OPT_FLAGS")}
	if slices.ContainsFunc(s.Lines, func(l spec.SectionLine) bool { return l.Heading && strings.Contains(l.Text, " -f") }) {
		for _, item := range items {
			texts = append(texts, mayBeList(item))
		}
		for _, m := range macroName().FindAllStringSubmatch(strings.Join(texts, "\n"), -1) {
			names[m[1]] = true
		}
	}
	late := Fingerprint{}
	for name, named := range names {
		if !named {
			continue
		}
		for macro, body := range s.ExternalMacrosBehind(name) {
			late["macro "+macro] = body
		}
	}
	for macro := range s.ExternalMacros() {
		delete(late, "macro "+macro)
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
	maps.Copy(f, lateMacros(s, items))
}

func (f Fingerprint) addShapingMacros(s *spec.Spec) {
	for _, name := range shapingMacros {
		if body, ok := s.ExternalMacro(name); ok {
			f["macro "+name] = body
		}
	}
}
