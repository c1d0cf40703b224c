package spec

import (
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/spec/rpm/rpmscript"
)

// numbering is what the next source or patch needs to know of the earlier ones.
type numbering struct {
	// indexes has the position of each number in the list.
	indexes map[int]int
	next    int
	// paths is the text of %sources or %patches, and awaitsMacro is set once it holds an undefined macro.
	paths       strings.Builder
	awaitsMacro bool
}

// listOf returns the sources or the patches, with their numbering and their plural.
func (p *parser) listOf(kind string) (*[]Source, *numbering, string) {
	if kind == "patch" {
		return &p.Patches, p.patchNumbering, "patches"
	}
	return &p.Sources, p.sourceNumbering, "sources"
}

func (p *parser) addSource(kind, digits string, l Line) error {
	list, earlier, plural := p.listOf(kind)
	if len(*list) >= maxItems {
		return tooMany(plural)
	}
	s := Source{Line: l, Number: earlier.next}
	if digits != "" {
		s.Number, _ = strconv.Atoi(digits)
	}
	if i, taken := earlier.indexes[s.Number]; taken {
		return problem.New("%s %d is set twice", kind, s.Number).Hint("renumber it, or the one on line %d", (*list)[i].Pos.Line)
	}
	earlier.indexes[s.Number] = len(*list)
	earlier.next = max(earlier.next, s.Number+1)
	*list = append(*list, s)
	awaitsMacro := len(s.Undefined) > 0
	prefix := strings.ToUpper(kind)
	number := strconv.Itoa(s.Number)
	p.setPath(prefix+number, rpmscript.SourceDir+"/"+s.FileName(), awaitsMacro)
	p.setPath(prefix+"URL"+number, s.Text, awaitsMacro)
	earlier.paths.WriteString("'" + rpmscript.SourceDir + "/" + s.FileName() + "' ")
	earlier.awaitsMacro = earlier.awaitsMacro || awaitsMacro
	p.setPath(plural, earlier.paths.String(), earlier.awaitsMacro)
	return nil
}

// setPath defines a macro such as SOURCE1. A macro in it that is still undefined may be defined by the time that it is used.
func (p *parser) setPath(name, value string, awaitsMacro bool) {
	if awaitsMacro {
		p.macros.SetBody(name, value)
	} else {
		p.set(name, value)
	}
}

// withhold reads a NoSource or NoPatch tag.
func (p *parser) withhold(kind, numbers string) error {
	list, earlier, _ := p.listOf(kind)
	for _, digits := range splitList(numbers) {
		number, err := strconv.Atoi(digits)
		i, known := earlier.indexes[number]
		if err != nil || !known {
			return problem.New("there is no %s %s to leave out of the source RPM", kind, digits).Hint("give the number of a tag above this line")
		}
		(*list)[i].Withheld = true
	}
	return nil
}

// expandLateMacros fills in the macros of the sources' names that were defined below their tags.
func (p *parser) expandLateMacros() error {
	edits := map[Pos][]string{}
	for _, list := range [][]Source{p.Sources, p.Patches} {
		for i, written := range list {
			if err := p.expandAgain(&list[i].Line); err != nil {
				return problem.Locate(err, written.Pos)
			}
			if list[i].Text != written.Text {
				edits[written.Pos] = append(edits[written.Pos], written.Text, list[i].Text)
			}
		}
	}
	// A source RPM's spec is written from these.
	for i, l := range p.Lines {
		if pairs := edits[l.Pos]; pairs != nil {
			p.Lines[i].Text = strings.NewReplacer(pairs...).Replace(l.Text)
		}
	}
	return nil
}

func (p *parser) expandAgain(l *Line) error {
	var undefined []string
	for _, use := range l.Undefined {
		text, trace, err := p.macros.Expand(use, Site{Pos: l.Pos})
		if err != nil {
			return err
		}
		if trace.Unsupported != "" {
			return unsupported(trace.Unsupported)
		}
		l.Text = strings.Replace(l.Text, use, text, 1)
		undefined = append(undefined, trace.Undefined...)
	}
	l.Undefined = undefined
	return nil
}
