package rpmbuild

import (
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/rpm/rpmscript"
)

// Vet finds what would spoil a build, before any work. A macro without a
// definition is an error in a path or a scriptlet, and a warning in a tag.
func Vet(s *spec.Spec) (warnings []error, err error) {
	if s.Unsupported != nil {
		return nil, s.Unsupported
	}
	var errs []error
	reported := map[string]bool{}
	report := func(into *[]error, l spec.Line, written string) {
		if !reported[written] {
			reported[written] = true
			*into = append(*into, spec.UndefinedError(l.Pos, written))
		}
	}
	var lines []spec.Line
	for _, source := range slices.Concat(s.Sources, s.Patches) {
		lines = append(lines, source.Line)
	}
	for _, name := range read.StepNames {
		if step := s.Steps[name]; step != nil {
			lines = append(lines, step.Lines...)
		}
	}
	for _, pkg := range s.Packages {
		for _, name := range slices.Sorted(maps.Keys(pkg.Scriptlets)) {
			lines = append(lines, pkg.Scriptlets[name].Lines...)
		}
		for _, t := range pkg.Triggers {
			lines = append(lines, t.Lines...)
		}
		if pkg.Files != nil {
			lines = append(lines, pkg.Files.Lines...)
		}
		for _, tag := range []string{"Summary", "License"} {
			if pkg.Tag(strings.ToLower(tag)) == "" {
				errs = append(errs, pkg.Pos.Errorf("package %s has no %s tag", pkg.Name, tag).Hint("add a `%s:` line", tag))
			}
		}
	}
	for _, l := range lines {
		for _, written := range l.Undefined {
			if meantAsMacro(l.Text, written) {
				report(&errs, l, written)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Main().Tags)) {
		for _, written := range s.Main().Tags[name].Undefined {
			if strings.HasPrefix(written, "%{") {
				report(&warnings, s.Main().Tags[name].Line, written)
			}
		}
	}
	if root := s.Macro("buildroot"); !strings.HasPrefix(path.Clean(root), rpmscript.TopDir+"/") {
		errs = append(errs, definedAt(s, "buildroot").Errorf("the build root %s is outside the build's folder", root).Hint("remove this definition"))
	}
	_, err = payloadCodec(s)
	return warnings, errors.Join(append(errs, err)...)
}

// definedAt returns where a macro is set, or else the spec.
func definedAt(s *spec.Spec, name string) problem.Pos {
	at := problem.Pos{File: s.Path}
	if tag, _ := s.Expand("%{"+name+"}", at); len(tag.Sites) > 0 {
		return tag.Sites[0].Pos
	}
	return at
}

// meantAsMacro tells a macro from printf's %s, curl's %{http_code}, the shell's
// ${x%_y} and the words that the build itself understands.
func meantAsMacro(line, written string) bool {
	line = strings.TrimSpace(line)
	name := strings.Trim(written, "%{}")
	switch {
	case strings.HasPrefix(line, "#") || prepCommand(name) != "" || isDirective(name):
		return false
	case strings.HasPrefix(written, "%{"):
		return name[0] == '_' || !regexp.MustCompile(`\s(-w|--write-out|--qf|--queryformat)\b`).MatchString(line)
	case name[0] == '_':
		return len(name) > 3 && !regexp.MustCompile(`\$\{[^}]*`+regexp.QuoteMeta(written)).MatchString(line)
	}
	return len(name) > 3 && strings.HasPrefix(line, written) && strings.Contains(name, "_")
}
