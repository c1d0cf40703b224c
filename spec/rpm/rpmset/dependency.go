package rpmset

import (
	"strings"

	"github.com/caasrel/caasrel/spec/rpm/rpmsense"
	"github.com/caasrel/caasrel/spec/rpm/rpmver"
)

// Dependency is a name with a range of versions. A rich dependency is all in Name.
type Dependency struct {
	Name string
	// Flags are those of package rpmsense.
	Flags   uint32 `json:",omitempty"`
	Version string `json:",omitempty"`
}

const (
	less       = rpmsense.Less
	equal      = rpmsense.Equal
	greater    = rpmsense.Greater
	comparison = less | equal | greater
)

var operators = map[string]uint32{
	"<": less, "<=": less | equal, "=<": less | equal, "=": equal, "==": equal, ">=": greater | equal, "=>": greater | equal, ">": greater,
}

// Compared returns a dependency with an operator such as >=. With any other word, it takes every version.
func Compared(name, operator, version string) Dependency {
	return Dependency{name, operators[operator], version}
}

// String returns the dependency as a spec writes it.
func (d Dependency) String() string {
	for _, operator := range []string{"<", "<=", "=", ">=", ">"} {
		if d.Flags&comparison == operators[operator] {
			return d.Name + " " + operator + " " + d.Version
		}
	}
	return d.Name
}

func (p *Package) self() Dependency { return Dependency{p.Name, equal, p.EVR.String()} }

func (d Dependency) takesAny() bool { return d.Flags&comparison == 0 || d.Version == "" }

// overlaps reports whether two ranges have a version in common. A version with no release stands for all of its releases.
func (d Dependency) overlaps(other Dependency) bool {
	if d.takesAny() || other.takesAny() {
		return true
	}
	ours, theirs := rpmver.Parse(d.Version), rpmver.Parse(other.Version)
	coversReleases := false
	if (ours.Release == "") != (theirs.Release == "") {
		coversReleases = ours.Release == "" && d.Flags&equal != 0 || theirs.Release == "" && other.Flags&equal != 0
		ours.Release = ""
		theirs.Release = ""
	}
	switch order := ours.Compare(theirs); {
	case order < 0:
		return d.Flags&greater != 0 || other.Flags&less != 0
	case order > 0:
		return d.Flags&less != 0 || other.Flags&greater != 0
	}
	return coversReleases || d.Flags&other.Flags&comparison != 0
}

// expression is a plain dependency, or an operator with its operands.
// Those of "if" and "unless" are the outcome, the condition, and what follows "else".
type expression struct {
	Dependency
	operator string
	operands []expression
}

// maxBrackets keeps a damaged header from exhausting the stack.
const maxBrackets = 1000

// parse takes a rich dependency apart. One that cannot be read stays a name, which nothing offers.
func parse(d Dependency) expression {
	if !strings.HasPrefix(d.Name, "(") || strings.Count(d.Name, "(") > maxBrackets {
		return expression{Dependency: d}
	}
	p := parser{d.Name}
	if e, ok := p.operand(); ok && p.rest == "" {
		return e
	}
	return expression{Dependency: d}
}

type parser struct{ rest string }

func (p *parser) take(bracket string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimLeft(p.rest, " \t"), bracket)
	return found
}

// word reads up to a blank or a closing bracket. A name may hold brackets of its own, as in perl(strict).
func (p *parser) word() string {
	p.rest = strings.TrimLeft(p.rest, " \t")
	depth := 0
	end := strings.IndexFunc(p.rest+" ", func(c rune) bool {
		switch c {
		case '(':
			depth++
		case ')':
			depth--
		}
		return c == ' ' || c == '\t' || depth < 0
	})
	word := p.rest[:end]
	p.rest = p.rest[end:]
	return word
}

func (p *parser) operand() (e expression, ok bool) {
	if !p.take("(") {
		e.Name = p.word()
		ahead := *p
		if e.Flags = operators[ahead.word()]; e.Flags != 0 {
			e.Version = ahead.word()
			*p = ahead
		}
		return e, e.Name != ""
	}
	for {
		operand, ok := p.operand()
		if !ok {
			return e, false
		}
		e.operands = append(e.operands, operand)
		if p.take(")") {
			break
		}
		if word := p.word(); e.operator == "" {
			e.operator = word
		}
	}
	if len(e.operands) == 1 {
		return e.operands[0], true
	}
	return e, true
}

// leaves returns the plain dependencies in an expression.
func (e expression) leaves() (all []Dependency) {
	if e.operands == nil {
		return []Dependency{e.Dependency}
	}
	for _, operand := range e.operands {
		all = append(all, operand.leaves()...)
	}
	return all
}
