package spec

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/spec/internal/macro"
	"github.com/caasrel/caasrel/spec/rpm/rpmscript"
)

// Outline has the parser pass over the lines that only a distribution's own rpm can read.
// Its fields, where they are set, are what that rpm has read, and replace the spec's own.
type Outline struct {
	Version, Release string
	// Sources has the text of each Source and Patch, by a tag such as Source0.
	Sources map[string]string
}

// outlineTag returns what stands for a tag of the main package in an outline, or "" if its own text does.
func (p *parser) outlineTag(name string, isReadable bool) string {
	known := map[string]string{"version": p.opts.Outline.Version, "release": p.opts.Outline.Release}[name]
	// In a distribution's repositories a spec's file has the name of its package.
	standIn := map[string]string{"name": strings.TrimSuffix(filepath.Base(p.Path), ".spec"), "version": "0", "release": "0"}[name]
	if isReadable {
		return known
	}
	return cmp.Or(known, standIn)
}

// outlineLine adapts a line of the preamble, and reports whether it is to be read at all.
func (p *parser) outlineLine(pkg *Package, name string, l *expanded) bool {
	isReadable := l.Text != "" && l.trace.Unsupported == "" && len(l.Undefined) == 0
	if text := p.outlineTag(name, isReadable); text != "" && pkg == p.Main() {
		l.Line = Line{Pos: l.Pos, Text: text}
		l.trace = macro.Trace{}
		return true
	}
	return isReadable
}

// completeOutline fills in the tags that Lua or a macro would have printed.
func (p *parser) completeOutline() error {
	main := p.Main()
	for _, name := range []string{"name", "version", "release"} {
		if main.Tag(name) != "" {
			continue
		}
		if err := p.setTag(main, name, expanded{Line: Line{Pos: main.Pos, Text: p.outlineTag(name, false)}}); err != nil {
			return problem.Locate(err, main.Pos)
		}
	}
	known := p.opts.Outline.Sources
	if known == nil {
		return nil
	}
	p.Sources = nil
	p.Patches = nil
	p.sourceNumbering = &numbering{indexes: map[int]int{}}
	p.patchNumbering = &numbering{indexes: map[int]int{}}
	for _, tag := range slices.Sorted(maps.Keys(known)) {
		kind := strings.TrimRight(tag, "0123456789")
		if err := p.addSource(strings.ToLower(kind), tag[len(kind):], Line{Pos: main.Pos, Text: known[tag]}); err != nil {
			return problem.Locate(err, main.Pos)
		}
	}
	return nil
}

// isInRoot reports whether a path that an outline includes is one of the build root's own files.
func (p *parser) isInRoot(path string) bool {
	return p.opts.Outline != nil && filepath.IsAbs(path) && !strings.HasPrefix(path, rpmscript.SourceDir)
}

// SourceTags returns the sources and patches as Outline has them.
func (s *Spec) SourceTags() map[string]string {
	tags := map[string]string{}
	for kind, list := range map[string][]Source{"Source": s.Sources, "Patch": s.Patches} {
		for _, source := range list {
			tags[kind+strconv.Itoa(source.Number)] = source.Text
		}
	}
	return tags
}

// Has reports whether the spec has a section, named in lower case.
func (s *Spec) Has(section string) bool {
	return slices.ContainsFunc(s.Lines, func(l SectionLine) bool { return l.Section == section })
}

// ParseExpanded reads what `rpmspec --parse` prints for the spec at path.
func ParseExpanded(path, text string) (*Spec, error) {
	literal := strings.ReplaceAll(text, "%", "%%")
	s, err := Parse(path, Options{Outline: &Outline{}, Overlay: map[string][]byte{path: []byte(literal)}})
	if err != nil {
		return nil, err
	}
	// rpm only warns of these, and writes the macro's name into the package's.
	unexpanded := regexp.MustCompile(`(?i)^\s*(?:name|version|release)\s*:[^%]*(%\{?\w*\}?)`)
	for _, l := range s.Lines {
		if m := unexpanded.FindStringSubmatch(l.Text); m != nil && l.Section == "package" {
			return nil, UndefinedError(Pos{}, m[1])
		}
	}
	return s, nil
}

// HistoryDefines returns what lets an rpm with no git history read %autorelease and %autochangelog as caasrel did.
func (s *Spec) HistoryDefines() (defines []string) {
	if slices.ContainsFunc(s.Packages, func(pkg *Package) bool { return pkg.Tags["release"].Autorelease }) {
		const number = "_rpmautospec_release_number"
		defines = append(defines, macro.Autorelease(), number+" "+cmp.Or(s.Macro(number), "1"))
	}
	// Fedora's own stand-in has today's date.
	if s.Changelog.Automatic {
		defines = append(defines, "autochangelog %{nil}")
	}
	return defines
}
