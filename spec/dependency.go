package spec

import (
	"strings"
	"unicode/utf8"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/spec/rpm/rpmsense"
	"github.com/caasrel/caasrel/spec/rpm/rpmver"
)

// Relation is the kind of a dependency.
type Relation int

// The relations, one for each tag.
const (
	Requires Relation = iota
	Provides
	Conflicts
	Obsoletes
	Recommends
	Suggests
	Supplements
	Enhances
	OrderWithRequires
)

var dependencyTags = map[string]Relation{
	"requires": Requires, "provides": Provides, "conflicts": Conflicts, "obsoletes": Obsoletes,
	"recommends": Recommends, "suggests": Suggests, "supplements": Supplements, "enhances": Enhances,
	"orderwithrequires": OrderWithRequires,
}

var comparisons = map[string]uint32{
	"<": rpmsense.Less, "<=": rpmsense.Less | rpmsense.Equal, "=<": rpmsense.Less | rpmsense.Equal, "=": rpmsense.Equal, "==": rpmsense.Equal,
	">=": rpmsense.Greater | rpmsense.Equal, "=>": rpmsense.Greater | rpmsense.Equal, ">": rpmsense.Greater,
}

// Dependency is one relation to another package, file or capability. A rich
// dependency is all in Name.
type Dependency struct {
	Relation Relation
	Name     string
	// Flags are the RPMSENSE bits of an RPM header, such as 2 for <, 4 for > and 8 for =.
	Flags uint32
	// Version is empty if any will do.
	Version string
}

const comparisonFlags = rpmsense.Less | rpmsense.Equal | rpmsense.Greater

// String returns the dependency as a spec writes it.
func (d Dependency) String() string {
	for _, operator := range []string{"<", "<=", "=", ">=", ">"} {
		if d.Flags&comparisonFlags == comparisons[operator] {
			return d.Name + " " + operator + " " + d.Version
		}
	}
	return d.Name
}

// Accepts reports whether a version meets the dependency. One that names no release takes any.
func (d Dependency) Accepts(have EVR) bool {
	if d.Version == "" {
		return true
	}
	want := rpmver.Parse(d.Version)
	if want.Release == "" || have.Release == "" {
		want.Release = have.Release
	}
	return d.Flags&[]uint32{rpmsense.Less, rpmsense.Equal, rpmsense.Greater}[1+have.Compare(want)] != 0
}

// Operands takes a rich dependency apart: (a or b) gives "or", a and b. It gives none if it cannot be read.
func (d Dependency) Operands() (operator string, operands []Dependency) {
	list, err := ParseDependencies(d.Relation, strings.TrimSuffix(strings.TrimPrefix(d.Name, "("), ")"))
	if err != nil || len(list)%2 == 0 {
		return "", nil
	}
	for i, word := range list {
		if i%2 == 0 {
			operands = append(operands, word)
		} else if i == 1 {
			operator = word.Name
		}
	}
	return operator, operands
}

func (pkg *Package) addDependencies(relation Relation, qualifiers string, l Line) error {
	if err := l.CheckDefined(); err != nil {
		return err
	}
	var flags uint32
	for _, q := range splitList(strings.ToLower(qualifiers)) {
		if rpmsense.ScriptFlags[q] == 0 {
			return problem.New("unknown qualifier %q", q).Hint("use pre, post, preun, postun, pretrans, posttrans, verify or meta")
		}
		flags |= rpmsense.ScriptFlags[q]
	}
	list, err := ParseDependencies(relation, l.Text)
	for _, d := range list {
		d.Flags |= flags
		pkg.Dependencies = append(pkg.Dependencies, d)
	}
	return err
}

// ParseDependencies reads a list such as "bash >= 4, (jq or yq)".
func ParseDependencies(relation Relation, text string) ([]Dependency, error) {
	words, closed := dependencyWords(text)
	if !closed {
		return nil, problem.New("a bracket in %q is never closed", text).Hint("add the missing )")
	}
	var list []Dependency
	for i := 0; i < len(words); i++ {
		d := Dependency{Relation: relation, Name: words[i]}
		if c := d.Name[0]; !isAlnum(rune(c)) && c < utf8.RuneSelf && c != '_' && c != '/' && (c != '(' || relation == Provides || relation == Obsoletes) {
			return nil, problem.New("%q is no valid dependency here", d.Name).Hint("write NAME, or NAME >= VERSION")
		}
		if i+1 < len(words) && comparisons[words[i+1]] != 0 {
			if i+2 == len(words) {
				return nil, problem.New("a version must follow `%s %s`", d.Name, words[i+1]).Hint("add it, or look for an empty macro")
			}
			d.Flags = comparisons[words[i+1]]
			d.Version = words[i+2]
			i += 2
		}
		if err := d.check(); err != nil {
			return nil, err
		}
		list = append(list, d)
	}
	return list, nil
}

func isAlnum(c rune) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' }

// check refuses the versions that rpmbuild refuses.
func (d Dependency) check() error {
	if d.Name[0] == '/' && d.Version != "" {
		return problem.New("the file %s cannot have a version", d.Name).Hint("name its package, or remove the version")
	}
	if d.Name[0] != '(' {
		return checkDependencyVersion(d.Version)
	}
	words := strings.Fields(d.Name)
	for i, word := range words[1:] {
		if comparisons[words[i]] != 0 {
			if err := checkDependencyVersion(strings.TrimRight(word, ")")); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkDependencyVersion(version string) error {
	epoch, rest, ok := strings.Cut(version, ":")
	if !ok {
		epoch = ""
		rest = version
	}
	if strings.Trim(epoch, "0123456789") != "" || strings.Count(rest, "-") > 1 || strings.Contains(rest, "..") ||
		strings.ContainsFunc(rest, func(c rune) bool { return !isAlnum(c) && !strings.ContainsRune("._+~^-%{}", c) }) {
		return problem.New("%q is no valid version in a dependency", version).
			Hint("write NAME >= [EPOCH:]VERSION[-RELEASE], with no space inside the operator")
	}
	return nil
}

var richSpacing = strings.NewReplacer("( ", "(", " )", ")", " == ", " = ")

// dependencyWords splits at blanks and commas. A rich dependency stays one
// word, spaced as rpm writes it.
func dependencyWords(text string) (words []string, closed bool) {
	for {
		text = strings.TrimLeft(text, " \t,")
		if text == "" {
			return words, true
		}
		end := strings.IndexAny(text, " \t,")
		if end < 0 {
			end = len(text)
		}
		if text[0] == '(' {
			depth := 0
			end = 1 + strings.IndexFunc(text, func(c rune) bool {
				switch c {
				case '(':
					depth++
				case ')':
					depth--
				}
				return depth == 0
			})
			if end == 0 {
				return nil, false
			}
		}
		word := strings.Join(strings.Fields(text[:end]), " ")
		text = text[end:]
		if word != "" {
			words = append(words, richSpacing.Replace(word))
		}
	}
}
