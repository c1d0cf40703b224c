// Package spec reads RPM spec files as rpm 4.18 does, and keeps the position of
// everything that it read.
package spec

import (
	"path"
	"strings"
	"time"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/spec/internal/macro"
	"github.com/caasrel/caasrel/spec/rpm/rpmver"
)

// Pos is a position in a file: its File, and a Line that is 0 if not known.
type Pos = problem.Pos

// Site is a Pos with the bytes, from Start to End, that something was read from.
type Site = macro.Site

// EVR is a package's Epoch, Version and Release. Its Compare method orders
// them as rpm does.
type EVR = rpmver.EVR

// Error is a fault in a user's file. Its Pos is the position, and Next says what
// to do about it. Find it in a returned error with errors.As.
type Error = problem.Error

// Spec is a spec file with its macros expanded and its conditions decided.
type Spec struct {
	// Path is the file that was parsed.
	Path string
	// Packages starts with the main package.
	Packages []*Package
	// Sources and Patches are in the order of their tags.
	Sources, Patches []Source
	// Steps holds the build scripts by section name: prep, conf, build, install, check.
	Steps map[string]*Script
	// Changelog is empty if the spec has none.
	Changelog Changelog
	// Includes are the other files that were read.
	Includes []string
	// Unsupported is set if the packages depend on something that could not be
	// evaluated. The names and versions are sound even then.
	Unsupported error
	// Lua has the lines that depend on Lua, which is not run. It might print packages, tags or files.
	Lua []Pos `json:"-"`
	// Lines are all that the conditions let through, with included files in their places.
	Lines []SectionLine `json:"-"`
	// BuildRequires leaves out those that cannot be read: only a source RPM lists them.
	BuildRequires []Dependency `json:"-"`

	macros *macro.Table
	opts   Options
}

// SectionLine is a line with its position among the sections.
type SectionLine struct {
	Line
	// Section is the section's name in lower case, and "package" in the main preamble too.
	Section string
	// Heading is set on the line that starts it.
	Heading bool
}

// Line is one line after expansion.
type Line struct {
	Pos  Pos `json:"-"`
	Text string
	// Undefined lists the macros in Text that have no definition, as written.
	Undefined []string `json:"-"`
}

// CheckDefined returns an error if the line holds a macro with no definition.
func (l Line) CheckDefined() error {
	if len(l.Undefined) > 0 {
		return UndefinedError(l.Pos, l.Undefined[0])
	}
	return nil
}

// Tag is a preamble tag with a single value.
type Tag struct {
	Line
	// Sites are the tag's own line and the definitions behind it.
	Sites []Site `json:"-"`
	// External names the macros behind the value that were defined outside the spec.
	External []string `json:"-"`
	// Autorelease is set if the built-in %autorelease is behind the value.
	Autorelease bool `json:"-"`
}

// Package is the main package or a subpackage.
type Package struct {
	Name string
	Pos  Pos `json:"-"`
	// Tags are keyed in lower case, and include those inherited from the main package.
	Tags map[string]Tag
	// Description is the text of %description.
	Description string
	// Translations has the summary, the description and the group by those names, and then by language.
	Translations map[string]map[string]string `json:",omitempty"`
	// Dependencies are those that the spec spells out.
	Dependencies []Dependency
	// Files is nil if there is no %files section, and so no package to write.
	Files *Files
	// Scriptlets are keyed by section name, such as pre or postun.
	Scriptlets map[string]*Script
	// Triggers are in the order of their sections.
	Triggers []*Trigger
}

// Files is what the %files sections of a package list.
type Files struct {
	Pos   Pos `json:"-"`
	Lines []Line
	// Lists are the files named with -f.
	Lists []string
}

// Script is a build step, or a scriptlet that runs on the host.
type Script struct {
	Pos   Pos `json:"-"`
	Lines []Line
	// Interpreter is the program and arguments given with -p, and File is given with -f.
	Interpreter []string
	File        string
	// Flags are rpm's bits for -e and -q.
	Flags uint32
}

// Trigger is a scriptlet that other packages or their files set off.
type Trigger struct {
	Script
	// Section is the section's name, such as triggerin or transfiletriggerun.
	Section string
	// Priority orders file triggers.
	Priority int
	// Conditions are the packages or paths that set it off.
	Conditions []Dependency
}

// Source is a Source or Patch tag.
type Source struct {
	Line
	// Number is the N of SourceN or PatchN.
	Number int
	// Withheld is set if NoSource or NoPatch keeps the file out of the source RPM.
	Withheld bool `json:",omitempty"`
}

// FileName is the name that scripts know the source by.
func (s Source) FileName() string {
	name := path.Base(s.Text)
	return name[strings.LastIndexByte(name, '=')+1:]
}

// Changelog is the %changelog section.
type Changelog struct {
	// Site is the section's own line, and zero if there is none.
	Site Site `json:"-"`
	// Automatic is set by %autochangelog.
	Automatic bool
	// Entries are in the file's order, the newest first.
	Entries []ChangelogEntry
}

// ChangelogEntry is one entry of the changelog.
type ChangelogEntry struct {
	Time   time.Time `json:"time"`
	Author string    `json:"author"`
	Text   string    `json:"text"`
	// Zone is as written after a time of day, and is not applied to Time.
	Zone string `json:"-"`
}

// Body returns the script's text.
func (s *Script) Body() string { return joinLines(s.Lines) }

func joinLines(lines []Line) string {
	var b strings.Builder
	for _, l := range lines {
		b.WriteString(l.Text)
		b.WriteByte('\n')
	}
	return strings.TrimRight(b.String(), " \t\n")
}

// Tag returns the value of a tag, named in lower case, or "".
func (p *Package) Tag(name string) string { return p.Tags[name].Text }

// EVR returns the package's full version.
func (p *Package) EVR() EVR {
	return EVR{Epoch: p.Tag("epoch"), Version: p.Tag("version"), Release: p.Tag("release")}
}

// Main returns the main package.
func (s *Spec) Main() *Package { return s.Packages[0] }

// Expand expands text with the macros as they stand at the end of the spec.
func (s *Spec) Expand(text string, at Pos) (Tag, error) {
	if !strings.Contains(text, "%") {
		return Tag{Line: Line{Pos: at, Text: text}}, nil
	}
	out, trace, err := s.macros.Clone().Expand(text, Site{Pos: at})
	if err == nil && trace.Unsupported != "" {
		err = unsupported(trace.Unsupported)
	}
	return newTag(Line{at, out, trace.Undefined}, trace), problem.Locate(err, at)
}

// Defines reports whether a macro is defined at the end of the spec.
func (s *Spec) Defines(name string) bool { return s.macros.Lookup(name) != nil }

// Redefines reports whether a macro has a definition that is neither built in nor a tag's.
func (s *Spec) Redefines(name string) bool {
	def := s.macros.Lookup(name)
	return def != nil && (def.External || def.Site.End > 0 && !def.OfTag())
}

// Undefines reports whether the spec removes with %undefine a macro that only rpm's own files would define.
func (s *Spec) Undefines(name string) bool { return s.macros.Dropped(name) }

// MacroNames returns the names that the text of a macro file defines.
func MacroNames(text string) []string { return macro.Names(text) }

// Macro returns a macro's value, or "" if it has none that can be computed.
func (s *Spec) Macro(name string) string {
	if !s.Defines(name) {
		return ""
	}
	tag, _ := s.Expand("%{"+name+"}", Pos{File: s.Path})
	return tag.Text
}

// ExternalMacros returns the outside definitions that the spec used.
func (s *Spec) ExternalMacros() map[string]string { return s.macros.External() }

// ExternalMacro returns a macro's body if it was defined outside the spec, whether the spec used it or not.
func (s *Spec) ExternalMacro(name string) (body string, ok bool) {
	def := s.macros.Lookup(name)
	if def == nil || !def.External {
		return "", false
	}
	return def.Body, true
}

// Outside is a value that a spec took from a command, a variable or the disk.
type Outside = macro.Outside

// Outside returns what the spec took from outside, in order.
func (s *Spec) Outside() []Outside { return s.macros.Outside() }

// AfterUsing returns the spec as it would be had it also used some macros, as far as it defines them.
// A name may be getenv:NAME. Only ExternalMacros and Outside then differ.
func (s *Spec) AfterUsing(names ...string) *Spec {
	after := *s
	after.macros = s.macros.Clone()
	for _, name := range names {
		if s.Defines(name) || strings.HasPrefix(name, "getenv:") {
			after.macros.Use(name, Site{Pos: Pos{File: s.Path}})
		}
	}
	return &after
}

func newTag(l Line, trace macro.Trace, own ...Site) Tag {
	tag := Tag{Line: l, Sites: own, Autorelease: trace.Autorelease}
	for _, d := range trace.Used {
		if d.Site.End > 0 {
			tag.Sites = append(tag.Sites, d.Site)
		}
		if d.External {
			tag.External = append(tag.External, d.Name)
		}
	}
	return tag
}

func unsupported(what string) error {
	return problem.New("this depends on %s, which is not supported", what).
		Hint("write it with %%global, %%[ ] or %%( )")
}

// sourceTags gives the tag that defines a macro such as SOURCE1.
var sourceTags = map[string]string{"SOURCE": "Source", "PATCH": "Patch"}

// UndefinedError reports a macro, as written, that has no definition.
func UndefinedError(at Pos, written string) *Error {
	name := strings.Trim(written, "%{}")
	if i := strings.IndexAny(name, " :"); i >= 0 {
		name = name[:i]
	}
	err := at.Errorf("macro %s is not defined", written)
	stem := strings.TrimRight(name, "0123456789")
	if tag := sourceTags[stem]; tag != "" && stem != name {
		return err.Hint("add a `%s%s:` tag above this line, or correct the number", tag, name[len(stem):])
	}
	if near := problem.Nearest(name, commonSections); near != "" && near != name && written == "%"+name && !strings.Contains(name, "_") {
		return err.Hint("did you mean the section %%%s? If it is a macro, pass -D '%s VALUE'", near, name)
	}
	if strings.HasPrefix(name, "_") {
		return err.Hint("pass -D '%s VALUE', or set it under `macros` in caasrel.yaml", name)
	}
	return err.Hint("pass -D '%s VALUE', or set it under `macros` in caasrel.yaml; for literal text, write %%%s", name, written)
}
