package spec

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/spec/internal/macro"
	"github.com/caasrel/caasrel/spec/internal/overlay"
	"github.com/caasrel/caasrel/spec/rpm/rpmscript"
)

// Options say how a spec is read.
type Options struct {
	// Arch is the target. The default is this machine's.
	Arch Arch
	// SourceDir is where the spec's local sources are; by default beside it.
	SourceDir string
	// MacroFiles are loaded first, then Defines, each "name body".
	MacroFiles, Defines []string
	// Shell runs %( ) in a folder. If it is nil, %( ) is unsupported. For a
	// command that ran and failed, it returns the output and a [ShellFailure].
	Shell func(dir, command string) (string, error)
	// CheckReadable, if set, may refuse a file that the spec includes, loads or embeds.
	CheckReadable func(path string) error
	// Env is what %{getenv:NAME} sees, each entry "NAME=value".
	Env []string
	// Overlay replaces files on disk, so that an edit can be tried before it is made.
	Overlay map[string][]byte
	// Outline, if set, reads only what can be read without a distribution's macros and Lua.
	Outline *Outline
}

// ShellFailure is the error of a %( ) command that ran and went wrong. As in
// rpm, the command's output is used anyway: the text only explains a later
// error in the same line. Any other error from [Options.Shell] stops the parse.
type ShellFailure = macro.Failure

// maxItems bounds a spec's packages, its sources and its patches.
const maxItems = 20_000

// maxTagBytes bounds the values of all tags, since a dependency takes far more memory than text.
const maxTagBytes = 4 << 20

func tooMany(items string) error {
	return problem.New("the spec goes past the limit of %d %s", maxItems, items).Hint("split it into several specs")
}

// errNoarch restarts the parse: rpm reads a noarch spec again with that target.
var errNoarch = errors.New("noarch")

// Parse reads the spec at path.
func Parse(path string, opts Options) (*Spec, error) { return parse(path, opts, HostArch()) }

// On reads the spec again, as a machine of that architecture reads it for itself.
func (s *Spec) On(arch Arch) (*Spec, error) {
	opts := s.opts
	opts.Arch = arch
	return parse(s.Path, opts, arch)
}

func parse(path string, opts Options, machine Arch) (*Spec, error) {
	data, err := overlay.Read(opts.Overlay, path)
	if err != nil {
		return nil, err
	}
	opts.Arch = cmp.Or(opts.Arch, HostArch())
	opts.SourceDir = cmp.Or(opts.SourceDir, filepath.Dir(path))
	p := &parser{opts: opts, Spec: &Spec{Path: path}}
	if err := p.startMacros(machine); err != nil {
		return nil, err
	}
	err = p.run(data)
	if errors.Is(err, errNoarch) {
		p.noarch = true
		p.set("_target_cpu", "noarch")
		err = p.run(data)
	}
	if err != nil {
		return nil, err
	}
	return p.Spec, nil
}

type parser struct {
	*Spec
	opts   Options
	noarch bool
	// section takes the lines of the section being read.
	section      func(expanded) error
	descriptions []description
	changelog    []Line
	hasLua       map[Pos]bool
	tagBytes     int
	pastPreamble bool
	// These spare each line a pass over all earlier ones.
	lists                           map[listTag]*strings.Builder
	subpackages                     map[string]*Package
	sourceNumbering, patchNumbering *numbering
}

func (p *parser) set(name, value string) { p.macros.Set(name, value, Site{}, macro.Trace{}) }

func (p *parser) startMacros(machine Arch) error {
	host := macro.Host{
		Getenv: func(name string) string { return process.Getenv(p.opts.Env, name) },
		Exists: func(path string) bool { _, err := os.Stat(p.onDisk(path)); return err == nil },
		Embed:  p.embed,
		Read: func(path string) (string, error) {
			_, data, err := p.open(path)
			return textfile.Clean(data), err
		},
	}
	if p.opts.Shell != nil {
		host.Shell = func(command string) (string, error) {
			return p.opts.Shell(p.opts.SourceDir, strings.ReplaceAll(command, rpmscript.SourceDir, p.opts.SourceDir))
		}
	}
	p.macros = macro.New(host)
	arch := p.opts.Arch
	for name, value := range map[string]string{
		"_arch": arch.RPM, "_target_cpu": arch.RPM, "_build_arch": arch.RPM, "__isa": arch.ISA, "__isa_bits": "64",
		"_host_cpu": machine.RPM, "_build_cpu": machine.RPM, "goarch": arch.Go,
	} {
		p.set(name, value)
	}
	for _, file := range p.opts.MacroFiles {
		data, err := overlay.Read(p.opts.Overlay, file)
		if err == nil {
			err = p.macros.Load(file, textfile.Clean(data))
		}
		if err != nil {
			return err
		}
	}
	for _, definition := range p.opts.Defines {
		if err := p.macros.Define(definition); err != nil {
			return problem.Usage("cannot define %q: %w", definition, err)
		}
	}
	// These come last: a site's macro file must not move the build out of its scratch folder.
	for name, value := range map[string]string{
		"_topdir": rpmscript.TopDir, "_sourcedir": rpmscript.SourceDir, "_specdir": rpmscript.SourceDir, "_builddir": rpmscript.BuildDir, "buildroot": rpmscript.BuildRoot,
	} {
		p.set(name, value)
	}
	return nil
}

func (p *parser) onDisk(path string) string {
	if rest, ok := strings.CutPrefix(path, rpmscript.SourceDir); ok {
		path = strings.TrimPrefix(rest, "/")
	} else if filepath.IsAbs(path) {
		return path
	}
	beside := filepath.Join(filepath.Dir(p.Path), path)
	if _, err := os.Stat(beside); err == nil {
		return beside
	}
	return filepath.Join(p.opts.SourceDir, path)
}

func (p *parser) mayRead(path string) error {
	if p.opts.CheckReadable == nil {
		return nil
	}
	return p.opts.CheckReadable(path)
}

func (p *parser) open(path string) (string, []byte, error) {
	if p.isInRoot(path) {
		return path, nil, os.ErrNotExist
	}
	path = p.onDisk(path)
	if err := p.mayRead(path); err != nil {
		return path, nil, err
	}
	data, err := overlay.Read(p.opts.Overlay, path)
	if err == nil && !slices.Contains(p.Includes, path) {
		p.Includes = append(p.Includes, path)
	}
	return path, data, err
}

func (p *parser) run(data []byte) error {
	main := newPackage("", Pos{File: p.Path, Line: 1})
	p.Spec = &Spec{Path: p.Path, macros: p.macros, opts: p.opts, Packages: []*Package{main}, Steps: map[string]*Script{}}
	p.descriptions = nil
	p.changelog = nil
	p.tagBytes = 0
	p.lists = map[listTag]*strings.Builder{}
	p.subpackages = map[string]*Package{}
	p.sourceNumbering = &numbering{indexes: map[int]int{}}
	p.patchNumbering = &numbering{indexes: map[int]int{}}
	p.pastPreamble = false
	p.hasLua = map[Pos]bool{}
	p.section = func(l expanded) error { return p.preamble(main, l) }
	r := &reader{macros: p.macros, open: p.open, emit: p.line, lenient: p.opts.Outline != nil}
	if err := r.read(p.Path, data); err != nil {
		return err
	}
	if p.opts.Outline != nil {
		if err := p.completeOutline(); err != nil {
			return err
		}
	}
	for _, tag := range []string{"Name", "Version", "Release"} {
		if main.Tag(strings.ToLower(tag)) == "" {
			return main.Pos.Errorf("the spec has no %s tag", tag).Hint("add a `%s:` line before %%description", tag)
		}
	}
	p.endPreamble()
	for _, d := range p.descriptions {
		if d.language == "C" {
			d.pkg.Description = d.Body()
		} else {
			d.pkg.translate("description", d.language, d.Body())
		}
	}
	p.blockBuild(p.expandLateMacros())
	p.blockBuild(p.checkStepsEmbedNothing())
	var err error
	p.Changelog.Entries, err = parseChangelog(p.changelog)
	p.blockBuild(err)
	return nil
}

// blockBuild records a fault that stops a build, but not a look at the version.
func (p *parser) blockBuild(err error) {
	if p.Unsupported == nil {
		p.Unsupported = err
	}
}

func (p *parser) line(l expanded) error {
	if l.trace.Unsupported != "" && !isComment(l.Text) {
		p.blockBuild(problem.Locate(unsupported(l.trace.Unsupported), l.Pos))
		if strings.HasPrefix(l.trace.Unsupported, macro.Lua) && !p.hasLua[l.site.Pos] {
			p.hasLua[l.site.Pos] = true
			p.Lua = append(p.Lua, l.site.Pos)
		}
	}
	p.blockBuild(p.checkEmbedded(l.Line))
	if strings.Contains(l.Text, "\x00") && !isComment(l.Text) {
		p.blockBuild(l.Pos.Errorf("the line has a NUL byte, and an RPM cannot hold one").
			Hint("remove it from the line, or from the macro or command that gives it"))
	}
	if word, rest := firstWord(l.Text); word != "" {
		name := strings.ToLower(word)
		if name == "package" { // It inherits the tags.
			p.endPreamble()
		}
		started, err := p.startSection(name, rest, l)
		if started || err != nil {
			p.endPreamble()
			p.Lines = append(p.Lines, SectionLine{Line: l.Line, Section: name, Heading: true})
			return err
		}
	}
	section := "package"
	if len(p.Lines) > 0 {
		section = p.Lines[len(p.Lines)-1].Section
	}
	p.Lines = append(p.Lines, SectionLine{Line: l.Line, Section: section})
	return p.section(l)
}

func isComment(line string) bool { return strings.HasPrefix(strings.TrimLeft(line, " \t"), "#") }

func newPackage(name string, pos Pos) *Package {
	return &Package{Name: name, Pos: pos, Tags: map[string]Tag{}, Scriptlets: map[string]*Script{}}
}
