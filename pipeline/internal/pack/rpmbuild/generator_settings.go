package rpmbuild

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmfile"
	"github.com/caasrel/caasrel/spec"
)

// generatorSettings are the tags and macros by which a spec steers the generators of one package.
type generatorSettings struct {
	on map[spec.Relation]bool
	// skipName and skipPath are the %__requires_exclude family.
	skipName, skipPath map[spec.Relation]*regexp.Regexp
	// docDir holds what gives no dependency.
	docDir string
	kinds  []steeredKind
}

// steeredKind is a kind of file as a spec has set it up.
type steeredKind struct {
	fileKind
	included, excluded *regexp.Regexp
	// replaced is set where the spec names a generator of its own.
	on, replaced map[spec.Relation]bool
}

func (k fileKind) macro(relation spec.Relation) string {
	return "__" + k.name + "_" + relationWords[relation]
}

// isOptional is false of the two kinds that a spec can steer only by their generators' own macros.
func (k fileKind) isOptional() bool { return slices.Contains(optionalGenerators, k.name) }

// pathPattern returns the value of %__NAME_path.
func (k fileKind) pathPattern(s *spec.Spec) string {
	if name := "__" + k.name + "_path"; s.Defines(name) || s.Undefines(name) {
		return s.Macro(name)
	}
	pattern, _ := s.Expand(k.path, spec.Pos{File: s.Path}) // It holds only folders, which every spec has.
	return pattern.Text
}

func (k steeredKind) covers(f *inspected) bool {
	return (k.path == "" || matches(k.included, f.Path)) && (k.content == nil || k.content(f)) && !matches(k.excluded, f.Path)
}

func matches(pattern *regexp.Regexp, text string) bool {
	return pattern != nil && pattern.MatchString(text)
}

// doesNothing is true of a generator that is defined as nothing, as vendors' specs do.
func doesNothing(s *spec.Spec, name string) bool {
	return s.Defines(name) && slices.Contains([]string{"", ":", "true", "/bin/true", "/usr/bin/true"}, strings.TrimSpace(s.Macro(name)))
}

func isOff(s *spec.Spec, name string) bool { return doesNothing(s, name) || s.Undefines(name) }

func isReplaced(s *spec.Spec, name string) bool {
	return s.Defines(name) && !doesNothing(s, name) && !strings.HasPrefix(s.Macro(name), "/usr/lib/rpm/")
}

func usesExternalGenerator(s *spec.Spec) bool {
	return s.Macro("_use_internal_dependency_generator") == "0"
}

// generatorsOff lists those that the spec turns off, of the ones that are not optional.
func generatorsOff(s *spec.Spec) []string {
	names := []string{"__elf_requires", "__elf_provides", "__script_requires"}
	if usesExternalGenerator(s) {
		names = []string{"__find_requires", "__find_provides"}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !doesNothing(s, name) })
}

func refuseReplaced(s *spec.Spec, name string) error {
	return definedAt(s, name).Errorf("%%%s names a dependency generator, which caasrel does not run", name).
		Hint("%s; or write the dependencies yourself, and define it as %%{nil}", rootHint)
}

func readGeneratorSettings(s *spec.Spec, pkg rpmfile.Package) (generatorSettings, error) {
	enabled := func(tag string) bool {
		return !slices.Contains([]string{"no", "false", "off", "0"}, strings.ToLower(cmp.Or(pkg.Tag(tag), pkg.Tag("autoreqprov"))))
	}
	g := generatorSettings{
		on:       map[spec.Relation]bool{spec.Requires: enabled("autoreq"), spec.Provides: enabled("autoprov")},
		skipName: map[spec.Relation]*regexp.Regexp{}, skipPath: map[spec.Relation]*regexp.Regexp{},
		docDir: cmp.Or(s.Macro("_docdir"), "/usr/share/doc"),
	}
	for relation, word := range relationWords {
		var err error
		if g.skipName[relation], err = macroPattern(s, "__"+word+"_exclude"); err != nil {
			return g, err
		}
		if g.skipPath[relation], err = macroPattern(s, "__"+word+"_exclude_from"); err != nil {
			return g, err
		}
		if !g.on[relation] || len(pkg.Contents) == 0 {
			continue
		}
		if usesExternalGenerator(s) && isReplaced(s, "__find_"+word) {
			return g, refuseReplaced(s, "__find_"+word)
		}
		if s.Macro("_local_file_attrs") != "" {
			return g, refuseReplaced(s, "_local_file_attrs")
		}
	}
	for _, kind := range fileKinds {
		steered, err := kind.steer(s, g.on)
		if err != nil {
			return g, err
		}
		g.kinds = append(g.kinds, steered)
	}
	return g, nil
}

func (k fileKind) steer(s *spec.Spec, on map[spec.Relation]bool) (steered steeredKind, err error) {
	steered = steeredKind{fileKind: k, on: map[spec.Relation]bool{}, replaced: map[spec.Relation]bool{}}
	off := generatorsOff(s)
	for relation, word := range relationWords {
		name := k.macro(relation)
		turnedOff := slices.Contains(off, name) || slices.Contains(off, "__find_"+word)
		if k.isOptional() {
			turnedOff = turnedOff || isOff(s, name) || k.content != nil && isOff(s, "__"+k.name+"_magic")
		}
		steered.on[relation] = on[relation] && !turnedOff
		steered.replaced[relation] = isReplaced(s, name) && !usesExternalGenerator(s)
	}
	if !k.isOptional() {
		return steered, nil
	}
	if steered.included, err = compilePattern("__"+k.name+"_path", k.pathPattern(s)); err != nil {
		return steered, err
	}
	steered.excluded, err = macroPattern(s, "__"+k.name+"_exclude_path")
	return steered, err
}

func macroPattern(s *spec.Spec, name string) (*regexp.Regexp, error) {
	return compilePattern(name, s.Macro(name))
}

// compilePattern returns nil for an empty pattern, which matches nothing.
func compilePattern(macro, pattern string) (*regexp.Regexp, error) {
	if pattern == "" {
		return nil, nil
	}
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, problem.New("%%%s is no regular expression: %w", macro, err).Hint("correct it")
	}
	return compiled, nil
}
