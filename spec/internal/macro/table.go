// Package macro expands RPM macros as rpm 4.18 does, and records which
// definitions each result came from.
package macro

import (
	"cmp"
	_ "embed"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/process"
)

// Site is the run of bytes in a file that a definition or tag was read from.
type Site struct {
	problem.Pos
	Start, End int
}

// Def is one definition of a macro.
type Def struct {
	Name, Body string
	// Site is zero for a definition from outside the spec.
	Site Site
	// External marks a definition from the configuration or the command line.
	External bool

	options    string
	parametric bool
	literal    bool // The body is not expanded again.
	automatic  bool // An argument of the call at level.
	level      int
	made       Trace // How an eagerly expanded body came about.
}

// OfTag reports whether a tag or a section of the spec made the definition.
func (d *Def) OfTag() bool { return d.literal }

// Trace tells what an expansion depended on.
type Trace struct {
	Used   []*Def
	isUsed map[*Def]bool
	// Undefined lists the macros that were left as they stand, as written.
	Undefined []string
	// Unsupported names a construct that the result depends on and that could
	// not be evaluated. The result is then not to be trusted.
	Unsupported string
	// Failure is that of the first shell command behind the result that had one.
	Failure Failure
	// Autorelease is set if the built-in %autorelease is behind the result.
	Autorelease bool

	outside []Outside
}

// Failure is what Host.Shell returns, beside the output, for a command that went
// wrong. rpm takes the output anyway, so it only explains a later error.
type Failure string

func (f Failure) Error() string { return string(f) }

func (t *Trace) use(d *Def) {
	if t.isUsed[d] {
		return
	}
	if t.isUsed == nil {
		t.isUsed = map[*Def]bool{}
	}
	t.isUsed[d] = true
	t.Used = append(t.Used, d)
}

func (t *Trace) absorb(other Trace) {
	for _, d := range other.Used {
		t.use(d)
	}
	t.Unsupported = cmp.Or(t.Unsupported, other.Unsupported)
	t.Failure = cmp.Or(t.Failure, other.Failure)
	t.outside = withOutside(t.outside, other.outside...)
	t.Autorelease = t.Autorelease || other.Autorelease
}

// Host is how macros reach outside the spec. A nil function makes its
// construct unsupported.
type Host struct {
	Shell  func(command string) (string, error)
	Read   func(path string) (string, error)
	Exists func(path string) bool
	Getenv func(name string) string
	// Embed returns what stands in a scriptlet for the text of a file.
	Embed func(path string) (string, error)
}

// Table holds the definitions in force. It is not safe for concurrent use.
type Table struct {
	host Host
	// parent is shared and no longer changes. A name in stacks hides it.
	parent *Table
	stacks map[string][]*Def
	locals []*Def
	level  int
	// spent counts the work of all expansions, to bound it.
	spent    int
	external map[string]string
	taken    []Outside
	// dropped has the names that %undefine met with no definition here.
	dropped []string
}

//go:embed standard.macros
var standardText string

//go:embed find-lang.sh
var findLang string

var standard = sync.OnceValue(func() *Table {
	t := &Table{stacks: map[string][]*Def{}}
	if err := t.load("standard macros", standardText, false); err != nil {
		panic(err)
	}
	// It is one line, so that a comment which names %find_lang hides all of it.
	var script []string
	for line := range strings.Lines(findLang) {
		if !strings.HasPrefix(line, "#") {
			script = append(script, strings.TrimSpace(line))
		}
	}
	t.Set("__find_lang", "sh -c "+process.Quote(strings.Join(script, " "))+" find_lang", Site{}, Trace{})
	t.stacks[autoreleaseKey] = t.stacks[autorelease]
	delete(t.stacks, autorelease)
	return t
})

// New returns a table with the standard macros.
func New(host Host) *Table {
	return &Table{host: host, parent: standard(), stacks: map[string][]*Def{}, external: map[string]string{}}
}

// Clone returns a table that can change without affecting t. It copies
// no definitions, so t must not change while it is in use.
func (t *Table) Clone() *Table {
	return &Table{host: t.host, parent: t, stacks: map[string][]*Def{}, external: maps.Clone(t.external), taken: t.Outside(), dropped: t.dropped}
}

func (t *Table) stack(name string) []*Def {
	if s, ok := t.stacks[name]; ok || t.parent == nil {
		return s
	}
	return t.parent.stack(name)
}

// Lookup returns the definition in force, or nil.
func (t *Table) Lookup(name string) *Def {
	s := t.stack(name)
	if len(s) == 0 || s[len(s)-1].automatic && s[len(s)-1].level < t.level {
		return nil
	}
	return s[len(s)-1]
}

// maxShadowed bounds how many hidden definitions %undefine can bring back.
const maxShadowed = 2 * maxDepth

func (t *Table) push(d *Def) {
	// Stacks are shared with clones and with the standard table, so never append in place.
	s := t.stack(d.Name)
	t.stacks[d.Name] = append(slices.Clip(s[max(0, len(s)-maxShadowed):]), d)
	if d.level > 0 {
		t.locals = append(t.locals, d)
	}
}

func (t *Table) pop(name string) {
	if s := t.stack(name); len(s) > 0 {
		t.stacks[name] = s[:len(s)-1]
	}
}

func (t *Table) undefine(name string) {
	if len(t.stack(name)) == 0 && !slices.Contains(t.dropped, name) && len(t.dropped) < maxDropped {
		t.dropped = append(slices.Clip(t.dropped), name)
	}
	t.pop(name)
}

// maxDropped bounds the names that Dropped knows.
const maxDropped = 1000

// Dropped reports whether %undefine has removed what rpm itself may define under a name.
func (t *Table) Dropped(name string) bool {
	return t.Lookup(name) == nil && slices.Contains(t.dropped, name)
}

// Names returns the names that a macro file defines, as far as it can be read.
func Names(text string) []string {
	t := &Table{stacks: map[string][]*Def{}}
	_ = t.load("", text, false)
	return slices.Sorted(maps.Keys(t.stacks))
}

// leave ends a call, and drops its arguments and local definitions.
func (t *Table) leave() {
	for n := len(t.locals); n > 0 && t.locals[n-1].level >= t.level; n-- {
		d := t.locals[n-1]
		t.locals = t.locals[:n-1]
		t.stacks[d.Name] = slices.DeleteFunc(slices.Clone(t.stacks[d.Name]), func(x *Def) bool { return x == d })
	}
	t.level--
}

// Set defines a macro whose value is final, such as the one behind a tag.
func (t *Table) Set(name, value string, site Site, from Trace) {
	t.push(&Def{Name: name, Body: value, Site: site, literal: true, made: from})
}

// SetBody defines a macro that is expanded whenever it is used.
func (t *Table) SetBody(name, body string) { t.push(&Def{Name: name, Body: body}) }

// Define takes "name body", as rpm's -D option does.
func (t *Table) Define(definition string) error {
	d, rest, err := parseHead(strings.TrimPrefix(strings.TrimSpace(definition), "%"))
	if err != nil {
		return err
	}
	d.Body = strings.TrimSpace(rest)
	if d.Body == "" {
		return emptyBody(d.Name)
	}
	d.External = true
	t.push(d)
	return nil
}

// Load takes the definitions in the text of a macro file.
func (t *Table) Load(path, text string) error { return t.load(path, text, true) }

func (t *Table) load(path, text string, external bool) error {
	for line := 1; text != ""; {
		next := strings.TrimLeft(text, " \t")
		if strings.HasPrefix(next, "%") {
			d, rest, err := parseDefinition(next[1:])
			if err != nil {
				return problem.Locate(err, problem.Pos{File: path, Line: line})
			}
			d.External = external
			next = rest
			t.push(d)
		} else {
			_, next, _ = strings.Cut(next, "\n")
		}
		line += strings.Count(text[:len(text)-len(next)], "\n")
		text = next
	}
	return nil
}

// External returns the outside definitions that expansions have used so far.
func (t *Table) External() map[string]string { return maps.Clone(t.external) }
