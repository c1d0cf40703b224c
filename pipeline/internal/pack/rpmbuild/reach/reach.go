// Package reach tells whether shell scripts are sure to read nothing but the
// build's folder and some variables. It follows a small, plain part of the shell
// and a list of programs. All else is a doubt, so a gap costs time, never a stale result.
package reach

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Reach is what some scripts may read.
type Reach struct {
	// Doubt names the first thing that may read something else. The rest is incomplete if it is set.
	Doubt string
	// Variables has what the scripts take from the environment, as NAME=value, or NAME if it is unset.
	Variables map[string]bool
	// Programs are those that they start.
	Programs map[string]bool
	// Unpacks is set if they may make links that their text does not show.
	Unpacks bool
	// Links is set if they make a link that may lead out of the build's folder.
	Links bool
	// Strays is set if such a link may lie elsewhere than in the build root.
	Strays bool
	// ReadsRoot is set if they read a file of the build root, where such links are usual.
	ReadsRoot bool
}

type walker struct {
	Reach
	env  map[string]string
	root string
	// values has all that each assigned variable may hold here.
	values map[string][]string
	// visits bounds the work, which nested loops multiply.
	visits int
}

const maxVisits = 100_000

// Of follows scripts that run one after the other, each in a shell of its own. Paths in
// them and in env start with rpmscript.TopDir, and root is the build root.
func Of(scripts, env []string, root string) Reach {
	w := &walker{Reach: Reach{Variables: map[string]bool{}, Programs: map[string]bool{}}, env: map[string]string{}, root: root}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		w.env[name] = value
	}
	for _, script := range scripts {
		file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
		if err != nil {
			w.doubt("a script cannot be parsed")
			break
		}
		w.values = map[string][]string{}
		w.statements(file.Stmts)
	}
	return w.Reach
}

func (w *walker) doubt(format string, args ...any) {
	if w.Doubt == "" {
		w.Doubt = fmt.Sprintf(format, args...)
	}
}

func (w *walker) statements(list []*syntax.Stmt) {
	for _, s := range list {
		w.visits++
		if w.visits > maxVisits {
			w.doubt("the scripts are too long to follow")
		}
		if w.Doubt != "" {
			return
		}
		for _, r := range s.Redirs {
			w.redirect(r)
		}
		if s.Background || s.Coprocess {
			w.doubt("a command runs in the background")
		}
		w.command(s.Cmd)
	}
}

// maybe follows statements that may not run, or whose assignments may not last.
func (w *walker) maybe(list ...*syntax.Stmt) {
	before := maps.Clone(w.values)
	w.statements(list)
	for name, now := range w.values {
		earlier, assigned := before[name]
		if !assigned {
			earlier = []string{inherited}
		}
		w.values[name] = w.union(earlier, now)
	}
}

// repeatedly follows a loop until another round would show nothing new.
func (w *walker) repeatedly(list []*syntax.Stmt) {
	const rounds = 4
	for range rounds {
		before := maps.Clone(w.values)
		w.maybe(list...)
		if maps.EqualFunc(before, w.values, slices.Equal) {
			return
		}
	}
	w.doubt("a loop builds up a value")
}

func (w *walker) command(command syntax.Command) {
	switch c := command.(type) {
	case nil:
	case *syntax.CallExpr:
		w.call(c)
	case *syntax.Block:
		w.maybe(c.Stmts...)
	case *syntax.Subshell:
		w.maybe(c.Stmts...)
	case *syntax.BinaryCmd:
		w.maybe(c.X)
		w.maybe(c.Y)
	case *syntax.IfClause:
		for ; c != nil; c = c.Else {
			w.maybe(c.Cond...)
			w.maybe(c.Then...)
		}
	case *syntax.CaseClause:
		w.text(c.Word)
		for _, item := range c.Items {
			for _, pattern := range item.Patterns {
				w.text(pattern)
			}
			w.maybe(item.Stmts...)
		}
	case *syntax.ForClause:
		w.loop(c)
	case *syntax.DeclClause:
		if len(c.Args) == 0 {
			w.doubt("the scripts list their variables")
		}
		for _, a := range c.Args {
			if c.Variant.Value != "export" || a.Name == nil {
				w.doubt("the scripts use %s", c.Variant.Value)
			} else if !a.Naked {
				w.assign(a)
			}
		}
	default:
		w.doubt("the scripts use a function, `while`, `[[` or arithmetic")
	}
}

func (w *walker) loop(c *syntax.ForClause) {
	over, plain := c.Loop.(*syntax.WordIter)
	if !plain || c.Select {
		w.doubt("a loop is not over a list")
		return
	}
	items := w.lookup(over.Name.Value)
	if _, assigned := w.values[over.Name.Value]; !assigned && slices.Equal(items, []string{""}) {
		items = nil
	}
	var listed []string
	for _, word := range over.Items {
		listed = append(listed, slices.Concat(w.fields(word)...)...)
	}
	w.set(over.Name.Value, w.union(items, listed))
	w.repeatedly(c.Do)
}

func (w *walker) assign(a *syntax.Assign) {
	if a.Append || a.Array != nil || a.Index != nil {
		w.doubt("%s is an array, or is appended to", a.Name.Value)
	}
	w.set(a.Name.Value, w.text(a.Value))
}

func (w *walker) set(name string, values []string) {
	if Steers(name) || slices.Contains([]string{"PATH", "IFS", "CDPATH", "HOME", "PWD", "OLDPWD"}, name) {
		w.doubt("the scripts set %s", name)
	}
	w.values[name] = values
}

func (w *walker) redirect(r *syntax.Redirect) {
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		w.text(r.Hdoc)
	case syntax.RdrIn, syntax.RdrInOut:
		for _, fields := range w.fields(r.Word) {
			w.reads(fields...)
		}
	default: // What is written elsewhere comes back only through a read.
		w.text(r.Word)
	}
}

func (w *walker) call(c *syntax.CallExpr) {
	if len(c.Assigns) > 0 && len(c.Args) > 0 {
		w.doubt("a command gets a variable of its own")
	}
	for _, a := range c.Assigns {
		w.assign(a)
	}
	for _, args := range w.commandLines(c.Args) {
		w.run(args)
	}
}

// commandLines returns every list of arguments that the words may expand to.
func (w *walker) commandLines(words []*syntax.Word) [][]string {
	lines := [][]string{nil}
	for _, word := range words {
		var longer [][]string
		for _, fields := range w.fields(word) {
			for _, line := range lines {
				longer = append(longer, slices.Concat(line, fields))
			}
		}
		if w.tooMany(len(longer)) {
			return nil
		}
		lines = longer
	}
	return lines
}
