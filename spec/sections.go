package spec

import (
	"slices"
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/spec/internal/macro"
	"github.com/caasrel/caasrel/spec/rpm/getopt"
	"github.com/caasrel/caasrel/spec/rpm/rpmscript"
)

// defaultTriggerPriority is rpm's, for a file trigger without -P.
const defaultTriggerPriority = 1000000

// commonSections are offered for a misspelt one.
var commonSections = []string{
	"package", "description", "prep", "build", "install", "check", "clean", "files", "changelog",
	"pre", "post", "preun", "postun", "pretrans", "posttrans",
}

// startSection opens the section that a line names, if it names one.
func (p *parser) startSection(name, rest string, l expanded) (started bool, err error) {
	switch name {
	case "package":
		err = p.startPackage(rest, l)
	case "description":
		err = p.startDescription(rest)
	case "prep", "conf", "build", "install", "check":
		if p.Steps[name] != nil {
			return true, repeated(name, p.Steps[name].Pos)
		}
		p.Steps[name] = &Script{Pos: l.Pos}
		p.collect(&p.Steps[name].Lines, true)
	case "files":
		err = p.startFiles(rest, l)
	case "pre", "post", "preun", "postun", "pretrans", "posttrans", "verifyscript":
		err = p.startScriptlet(name, rest, l)
	case "trigger", "triggerprein", "triggerin", "triggerun", "triggerpostun",
		"filetrigger", "filetriggerin", "filetriggerun", "filetriggerpostun",
		"transfiletrigger", "transfiletriggerin", "transfiletriggerun", "transfiletriggerpostun":
		err = p.startTrigger(name, rest, l)
	case "changelog":
		p.Changelog.Site = l.site
		p.section = func(l expanded) error {
			if strings.Trim(l.Text, "%{?} \t") == "autochangelog" || slices.ContainsFunc(l.trace.Used, isAutochangelog) {
				p.Changelog.Automatic = true
			} else if !isComment(l.Text) {
				p.changelog = append(p.changelog, l.Line)
			}
			return nil
		}
	case "sourcelist", "patchlist":
		p.section = func(l expanded) error {
			l.Text = strings.TrimSpace(l.Text)
			if l.Text == "" || isComment(l.Text) {
				return nil
			}
			return p.addSource(strings.TrimSuffix(name, "list"), "", l.Line)
		}
	case "clean", "generate_buildrequires", "end":
		p.section = func(expanded) error { return nil }
	default:
		return false, nil
	}
	return true, err
}

func isAutochangelog(d *macro.Def) bool { return d.Name == "autochangelog" }

func repeated(section string, first Pos) error {
	return problem.New("a second %%%s section", section).Hint("join it with the one on line %d", first.Line)
}

func (p *parser) collect(into *[]Line, keepComments bool) {
	p.section = func(l expanded) error {
		if keepComments || !isComment(l.Text) {
			*into = append(*into, l.Line)
		}
		if word, rest := firstWord(l.Text); word == "setup" || word == "autosetup" {
			dir := p.Main().Name + "-" + p.Main().Tag("version")
			options, _, _ := getopt.Parse(word, rpmscript.PrepOptions[word], getopt.SplitWords(rest)) // The build reports a wrong one.
			for _, o := range options {
				if o.Letter == 'n' {
					dir = o.Value
				}
			}
			p.set("buildsubdir", dir)
		}
		return nil
	}
}

// heading reads a section's arguments, and returns the name of its package.
func (p *parser) heading(section, letters, rest string) (string, []getopt.Option, error) {
	options, operands, err := getopt.Parse(section, "n"+letters, getopt.SplitWords(rest))
	switch {
	case err != nil || len(operands) == 0:
		return p.Main().Name, options, err
	case len(operands) > 1:
		return "", nil, problem.New("%%%s names more than one package: %s", section, rest).Hint("move other text to its own line")
	case slices.Contains(options, getopt.Option{Letter: 'n'}):
		return operands[0], options, nil
	}
	return p.Main().Name + "-" + operands[0], options, nil
}

func (p *parser) packageFor(section, letters, rest string) (*Package, []getopt.Option, error) {
	name, options, err := p.heading(section, letters, rest)
	if err != nil {
		return nil, nil, err
	}
	if pkg := p.packageNamed(name); pkg != nil {
		return pkg, options, nil
	}
	return nil, nil, problem.New("%%%s is for package %s, which does not exist", section, name).
		Hint("declare it with %%package before this line")
}

func (p *parser) packageNamed(name string) *Package {
	if name == p.Main().Name {
		return p.Main()
	}
	return p.subpackages[name]
}

func (p *parser) startPackage(rest string, l expanded) error {
	name, _, err := p.heading("package", "", rest)
	if err != nil {
		return err
	}
	if len(p.Packages) >= maxItems {
		return tooMany("packages")
	}
	if p.packageNamed(name) != nil {
		return problem.New("package %s exists already", name).Hint("give the subpackage a name of its own")
	}
	p.blockBuild(checkCharacters("name", Line{l.Pos, name, l.Undefined[min(1, len(l.Undefined)):]}))
	pkg := newPackage(name, l.Pos)
	for _, tag := range inheritedTags {
		if value, ok := p.Main().Tags[tag]; ok {
			pkg.Tags[tag] = value
		}
	}
	p.Packages = append(p.Packages, pkg)
	p.subpackages[name] = pkg
	p.section = func(l expanded) error { return p.preamble(pkg, l) }
	return nil
}

// description is a %description section. Its language is C unless -l names one.
type description struct {
	*Script
	pkg      *Package
	language string
}

func (p *parser) startDescription(rest string) error {
	pkg, options, err := p.packageFor("description", "l:", rest)
	text := description{Script: &Script{}, pkg: pkg, language: "C"}
	for _, o := range options {
		if o.Letter == 'l' {
			text.language = o.Value
		}
	}
	p.descriptions = append(p.descriptions, text)
	p.collect(&text.Lines, false)
	return err
}

func (p *parser) startFiles(rest string, l expanded) error {
	pkg, options, err := p.packageFor("files", "f:", rest)
	if err != nil {
		return err
	}
	if pkg.Files == nil {
		pkg.Files = &Files{Pos: l.Pos}
	}
	for _, o := range options {
		if o.Letter == 'f' {
			pkg.Files.Lists = append(pkg.Files.Lists, o.Value)
		}
	}
	p.macros.Set("license", "%license", l.site, l.trace) // From here on it is the directive, not the tag.
	p.collect(&pkg.Files.Lines, false)
	return nil
}

// startScript reads the heading of a scriptlet or trigger into t.
func (p *parser) startScript(t *Trigger, rest string, l expanded) (*Package, error) {
	pkg, options, err := p.packageFor(t.Section, "p:f:eqP:", rest)
	t.Script = Script{Pos: l.Pos, Interpreter: []string{"/bin/sh"}}
	for _, o := range options {
		switch o.Letter {
		case 'p':
			t.Interpreter = getopt.SplitWords(o.Value)
			if o.Value != "<lua>" && !strings.HasPrefix(o.Value, "/") {
				p.blockBuild(l.Pos.Errorf("the interpreter %q is no absolute path", o.Value).Hint("start it with /"))
			}
		case 'f':
			t.File = o.Value
		case 'e':
			t.Flags |= 1
		case 'q':
			t.Flags |= 2
		case 'P':
			t.Priority, err = strconv.Atoi(o.Value)
			if err != nil {
				return nil, problem.New("the priority %q is no number", o.Value).Hint("write digits after -P")
			}
		}
	}
	p.collect(&t.Lines, true)
	return pkg, err
}

func (p *parser) startScriptlet(name, rest string, l expanded) error {
	t := &Trigger{Section: name}
	pkg, err := p.startScript(t, rest, l)
	if err != nil {
		return err
	}
	if first := pkg.Scriptlets[name]; first != nil {
		return repeated(name, first.Pos)
	}
	pkg.Scriptlets[name] = &t.Script
	return nil
}

func (p *parser) startTrigger(name, rest string, l expanded) error {
	rest, conditions, ok := strings.Cut(rest, "--")
	if !ok {
		return problem.New("%%%s does not say what sets it off", name).Hint("add `-- PACKAGE`")
	}
	if strings.HasSuffix(name, "trigger") {
		name += "in"
	}
	t := &Trigger{Section: name, Priority: defaultTriggerPriority}
	pkg, err := p.startScript(t, rest, l)
	if err != nil {
		return err
	}
	pkg.Triggers = append(pkg.Triggers, t)
	t.Conditions, err = ParseDependencies(Requires, conditions)
	return err
}
