package spec

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
)

var (
	// macroTags also define a macro of their name.
	macroTags = []string{
		"name", "version", "release", "epoch", "summary", "license", "sourcelicense", "group", "url", "vendor",
		"packager", "distribution", "disturl", "disttag", "bugurl", "vcs", "modularitylabel", "upstreamreleases",
		"translationurl",
	}
	// listTags may be repeated, and add up.
	listTags  = []string{"prefix", "exclusivearch", "excludearch", "exclusiveos", "excludeos", "docdir"}
	plainTags = []string{"buildarch", "autoreq", "autoprov", "autoreqprov", "removepathpostfixes", "icon"}
	// ignoredTags do not shape a binary package.
	ignoredTags   = []string{"buildrequires", "buildconflicts", "buildprereq", "buildroot"}
	inheritedTags = []string{
		"epoch", "version", "release", "license", "group", "url", "vendor", "packager", "distribution", "disturl",
		"disttag", "bugurl", "vcs", "buildarch", "prefix", "modularitylabel", "translationurl", "upstreamreleases",
	}
	tagAliases = map[string]string{"buildarchitectures": "buildarch", "prefixes": "prefix", "prereq": "requires"}
)

func (p *parser) preamble(pkg *Package, l expanded) error {
	text := strings.TrimSpace(l.Text)
	if l.trace.Unsupported != "" && !strings.Contains(text, ":") && !isComment(text) {
		return unsupported(l.trace.Unsupported) // It may well print tags.
	}
	if text == "" || isComment(text) {
		return nil
	}
	head, value, ok := strings.Cut(text, ":")
	if strings.HasPrefix(text, "%") && len(l.Undefined) > 0 {
		return UndefinedError(l.Pos, l.Undefined[0])
	}
	if !ok {
		return problem.New("%.60q is neither a tag nor a section", text).Hint("write `Tag: value`, or start a comment with #")
	}
	written, qualifier, _ := strings.Cut(strings.TrimSuffix(strings.TrimSpace(head), ")"), "(")
	name := strings.ToLower(strings.TrimSpace(written))
	if name == "prereq" {
		qualifier = "pre,preun" // rpm ignores any that is written.
	}
	if alias, ok := tagAliases[name]; ok {
		name = alias
	}
	l.Text = strings.TrimSpace(value)
	if p.opts.Outline != nil && !p.outlineLine(pkg, name, &l) {
		return nil
	}
	if l.trace.Unsupported != "" && isIdentity(name) {
		return unsupported(l.trace.Unsupported)
	}
	if l.trace.Unsupported != "" {
		p.macros.Set(name, "", l.site, l.trace)
		return nil
	}
	if l.Text == "" {
		return problem.New("tag %s is empty", written).Hint("give it a value, or remove the line")
	}
	p.tagBytes += len(l.Text)
	if p.tagBytes > maxTagBytes {
		return problem.New("the spec's tags go past the limit of %d MiB", maxTagBytes>>20).Hint("split it into several specs")
	}
	if kind, ok := dependencyTags[name]; ok {
		p.blockBuild(problem.Locate(pkg.addDependencies(kind, qualifier, l.Line), l.Pos))
		return nil
	}
	switch stem := strings.TrimRight(name, "0123456789"); {
	case stem == "source" || stem == "patch":
		return p.addSource(stem, name[len(stem):], l.Line)
	case name == "buildrequires":
		if list, err := ParseDependencies(Requires, l.Text); err == nil && len(l.Undefined) == 0 {
			p.BuildRequires = append(p.BuildRequires, list...)
		}
		return nil
	case name == "nosource" || name == "nopatch":
		return p.withhold(name[len("no"):], l.Text)
	case qualifier != "" && qualifier != "C" && (name == "summary" || name == "group"):
		pkg.translate(name, qualifier, l.Text)
		return nil
	case slices.Contains(ignoredTags, name):
		return nil
	case slices.Contains(listTags, name):
		if name == "prefix" {
			p.macros.Set(name, l.Text, l.site, l.trace)
		}
		if name == "docdir" {
			p.macros.Set("_docdir", l.Text, l.site, l.trace)
		}
		l.Text = p.extendList(pkg, name, l.Text)
	case !slices.Contains(macroTags, name) && !slices.Contains(plainTags, name):
		known := slices.Concat(macroTags, listTags, plainTags, ignoredTags, slices.Collect(maps.Keys(dependencyTags)), []string{"source", "patch", "nosource", "nopatch"})
		return problem.New("unknown tag %q", written).Hint("%s", problem.Suggest(written, known))
	}
	return p.setTag(pkg, name, l)
}

// listTag is one of the listTags of one package.
type listTag struct {
	pkg  *Package
	name string
}

// extendList returns a tag's value with more words, and does not copy the earlier ones.
func (p *parser) extendList(pkg *Package, name, words string) string {
	list := p.lists[listTag{pkg, name}]
	if list == nil {
		list = new(strings.Builder)
		list.WriteString(pkg.Tag(name))
		p.lists[listTag{pkg, name}] = list
	}
	list.WriteString(" " + words)
	return strings.TrimSpace(list.String())
}

func isIdentity(tag string) bool {
	return tag == "name" || tag == "version" || tag == "release" || tag == "epoch"
}

func (p *parser) setTag(pkg *Package, name string, l expanded) error {
	isMain := pkg == p.Main()
	if isIdentity(name) {
		if err := p.checkIdentity(name, l.Line); err != nil {
			return err
		}
		if first, ok := pkg.Tags[name]; ok && isMain {
			return problem.New("a second %s tag", name).Hint("remove it, or the one on line %d", first.Pos.Line)
		}
	}
	if name == "epoch" {
		n, _ := strconv.ParseUint(l.Text, 10, 32)
		l.Text = strconv.FormatUint(n, 10)
	}
	pkg.Tags[name] = newTag(l.Line, l.trace, l.site)
	if slices.Contains(macroTags, name) {
		p.macros.Set(name, l.Text, l.site, l.trace)
		if isMain {
			p.macros.Set(strings.ToUpper(name), l.Text, l.site, l.trace)
		}
	}
	if name == "name" {
		pkg.Name = l.Text
		pkg.Pos = l.Pos
	}
	if name == "buildarch" && l.Text == "noarch" && isMain && !p.noarch {
		return errNoarch
	}
	return nil
}

// checkIdentity lets an undefined macro stand in a version or release, as rpm
// does with a warning. Such a spec can be shown, but not built.
func (p *parser) checkIdentity(tag string, l Line) error {
	if len(l.Undefined) == 0 || tag != "version" && tag != "release" {
		return checkCharacters(tag, l)
	}
	undefined := UndefinedError(l.Pos, l.Undefined[0])
	if checkCharacters(tag, Line{Pos: l.Pos, Text: strings.NewReplacer("%", "_", "{", "_", "}", "_").Replace(l.Text)}) != nil {
		return undefined
	}
	p.blockBuild(undefined)
	return nil
}

// checkCharacters refuses what rpm refuses in a name or a version.
func checkCharacters(tag string, l Line) error {
	if err := l.CheckDefined(); err != nil {
		return err
	}
	if _, err := strconv.ParseUint(l.Text, 10, 32); tag == "epoch" && err != nil {
		return l.Pos.Errorf("the epoch %q is no number", l.Text).Hint("write digits only")
	}
	extra := "._+~^"
	if tag == "name" {
		extra = "._+-"
	}
	for _, c := range l.Text {
		if !strings.ContainsRune(extra, c) && !isAlnum(c) {
			return l.Pos.Errorf("the %s %q cannot hold %q", tag, l.Text, c).Hint("use letters, digits and %s", extra)
		}
	}
	if strings.Contains(l.Text, "..") {
		return l.Pos.Errorf("the %s %q holds two dots in a row", tag, l.Text).Hint("look for a macro that is empty")
	}
	return nil
}

// endPreamble gives the main package each tag that it lacks and that a macro stands in for.
func (p *parser) endPreamble() {
	if p.pastPreamble {
		return
	}
	p.pastPreamble = true
	for _, name := range TagMacros() {
		if _, written := p.Main().Tags[name]; written || !p.Defines(name) {
			continue
		}
		// A copy expands it, so that the macro does not count as one that the spec itself uses.
		if tag, err := p.Expand("%{?"+name+"}", p.Main().Pos); err != nil {
			p.blockBuild(err)
		} else if tag.Text != "" && tag.Text[0] != '%' {
			p.Main().Tags[name] = tag
		}
	}
}

// TagMacros returns the macros that stand in for the tag of their name.
func TagMacros() []string {
	return []string{"vendor", "packager", "distribution", "disturl", "disttag", "bugurl", "modularitylabel", "translationurl", "upstreamreleases"}
}

func (pkg *Package) translate(field, language, text string) {
	if pkg.Translations == nil {
		pkg.Translations = map[string]map[string]string{}
	}
	if pkg.Translations[field] == nil {
		pkg.Translations[field] = map[string]string{}
	}
	pkg.Translations[field][language] = text
}
