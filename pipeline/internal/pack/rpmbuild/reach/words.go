package reach

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/caasrel/caasrel/spec/rpm/rpmscript"
)

// These stand in a value for what is not its text. No script or variable holds a NUL.
const (
	// computed is text that follows from known inputs, but that only a run would show.
	computed = "\x00?"
	// inherited is whatever the environment has.
	inherited = "\x00="
	// gap parts two fields.
	gap = "\x00,"
)

// ownVariables are set by the shell, from the clock, the machine or chance.
var ownVariables = []string{
	"RANDOM", "SRANDOM", "SECONDS", "EPOCHSECONDS", "EPOCHREALTIME", "HOSTNAME", "HOSTTYPE", "MACHTYPE", "OSTYPE",
	"UID", "EUID", "GROUPS", "PPID", "HOME", "OLDPWD", "DIRSTACK", "SHELL", "SHLVL", "_", "$", "!", "-", "0",
}

func (w *walker) tooMany(n int) bool {
	const maxValues = 1024
	if n > maxValues {
		w.doubt("a command has too many forms")
	}
	return n > maxValues
}

func (w *walker) union(a, b []string) []string {
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
	if w.tooMany(len(all)) {
		return nil
	}
	return all
}

// lookup returns all that a variable may hold.
func (w *walker) lookup(name string) []string {
	switch {
	case name == "PWD":
		return []string{rpmscript.BuildDir}
	case name == "?":
		return []string{computed}
	case slices.Contains(ownVariables, name) || strings.HasPrefix(name, "BASH"):
		w.doubt("the scripts use $%s", name)
	}
	values, assigned := w.values[name]
	if !assigned {
		values = []string{inherited}
	}
	values = slices.Clone(values)
	if i := slices.Index(values, inherited); i >= 0 {
		value, isSet := w.env[name]
		values[i] = value
		if isSet {
			name += "=" + value
		}
		w.Variables[name] = true
	}
	return values
}

// text returns all that a word may be where the shell neither splits it nor matches files.
func (w *walker) text(word *syntax.Word) []string {
	if word == nil {
		return []string{""}
	}
	return w.join(word.Parts, true)
}

// fields returns every list of arguments that a word may become. A pattern stands for its matches.
func (w *walker) fields(word *syntax.Word) (all [][]string) {
	values := []string{""}
	copied := *word
	syntax.SplitBraces(&copied)
	if slices.ContainsFunc(copied.Parts, isLongSequence) {
		w.doubt("the scripts use a long or nested list in braces")
		return nil
	}
	for _, each := range expand.Braces(&copied) {
		values = w.product(w.product(values, []string{gap}), w.join(each.Parts, false))
	}
	quoted := slices.ContainsFunc(word.Parts, isQuoted)
	for _, value := range values {
		fields := strings.Split(value, gap)[1:]
		if !quoted {
			fields = slices.DeleteFunc(fields, func(field string) bool { return field == "" })
		}
		for _, field := range fields {
			// Even echo lists a folder when it is given a pattern.
			if !isAllQuoted(word) && (strings.ContainsAny(field, "*?[") || strings.Contains(field, computed)) && !Inside(field) {
				w.doubt("%s may match files outside the build's folder", shown(field))
			}
		}
		all = append(all, fields)
	}
	return all
}

func isLongSequence(part syntax.WordPart) bool {
	braces, ok := part.(*syntax.BraceExp)
	return ok && slices.ContainsFunc(braces.Elems, func(e *syntax.Word) bool {
		return braces.Sequence && len(e.Lit()) > 2 || slices.ContainsFunc(e.Parts, isLongSequence)
	})
}

func isQuoted(part syntax.WordPart) bool {
	switch part.(type) {
	case *syntax.SglQuoted, *syntax.DblQuoted:
		return true
	}
	return false
}

func isAllQuoted(word *syntax.Word) bool {
	return !slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool { return !isQuoted(part) })
}

func (w *walker) product(heads, tails []string) (all []string) {
	if w.tooMany(len(heads) * len(tails)) {
		return nil
	}
	for _, head := range heads {
		for _, tail := range tails {
			all = append(all, head+tail)
		}
	}
	return all
}

var atBlanks = strings.NewReplacer(" ", gap, "\t", gap, "\n", gap)

func (w *walker) join(parts []syntax.WordPart, whole bool) []string {
	values := []string{""}
	for _, part := range parts {
		next := w.part(part)
		if _, literal := part.(*syntax.Lit); !whole && !literal && !isQuoted(part) {
			for i := range next {
				next[i] = atBlanks.Replace(next[i])
			}
		}
		values = w.product(values, next)
	}
	return values
}

func (w *walker) part(part syntax.WordPart) []string {
	switch p := part.(type) {
	case *syntax.Lit:
		// Where a backslash would stay, dropping it can only add a doubt.
		return []string{strings.ReplaceAll(p.Value, `\`, "")}
	case *syntax.SglQuoted:
		if p.Dollar {
			return []string{computed}
		}
		return []string{p.Value}
	case *syntax.DblQuoted:
		return w.join(p.Parts, true)
	case *syntax.ParamExp:
		return w.parameter(p)
	case *syntax.CmdSubst:
		return w.output(p.Stmts)
	}
	w.doubt("the scripts use arithmetic, <( ) or an extended pattern")
	return nil
}

func (w *walker) parameter(p *syntax.ParamExp) []string {
	if p.Excl || p.Index != nil || p.Slice != nil || p.Exp != nil && p.Exp.Op == syntax.OtherParamOps {
		w.doubt("the scripts use an indirect, indexed or sliced variable")
		return nil
	}
	values := w.lookup(p.Param.Value)
	switch {
	case p.Repl != nil:
		w.text(p.Repl.Orig)
		w.text(p.Repl.With)
		return []string{computed}
	case p.Length:
		return []string{"0"}
	case p.Exp == nil:
		return values
	}
	operand := w.text(p.Exp.Word)
	switch p.Exp.Op {
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull:
		return w.union(values, operand)
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		return values
	case syntax.AssignUnset, syntax.AssignUnsetOrNull:
		w.doubt("an expansion assigns to %s", p.Param.Value)
	case syntax.RemSmallSuffix:
		// Dropping a plain suffix, as in ${f%.in}, leaves a path where it was.
		if len(operand) == 1 && !strings.ContainsAny(operand[0], "*?[/\x00") {
			for i := range values {
				values[i] = strings.TrimSuffix(values[i], operand[0])
			}
			return values
		}
	default:
	}
	return []string{computed}
}

// output returns what $( ) may print. Only the commands that take a path apart are followed.
func (w *walker) output(list []*syntax.Stmt) (values []string) {
	w.maybe(list...)
	if len(list) != 1 || w.Doubt != "" {
		return []string{computed}
	}
	call, simple := list[0].Cmd.(*syntax.CallExpr)
	if !simple {
		return []string{computed}
	}
	for _, args := range w.commandLines(call.Args) {
		switch {
		case slices.Equal(args, []string{"pwd"}):
			values = append(values, rpmscript.BuildDir)
		case len(args) < 2 || !Inside(args[1]) || strings.HasPrefix(args[1], "-"):
			return []string{computed}
		case args[0] == "basename" && len(args) <= 3:
			values = append(values, path.Base(args[1]))
		case args[0] == "dirname" && len(args) == 2:
			values = append(values, path.Dir(args[1]))
		default:
			return []string{computed}
		}
	}
	return values
}

// Inside reports whether a path or a pattern, from a folder of the build, is sure to stay in the build's folder.
func Inside(name string) bool {
	if strings.Contains(name, computed) || strings.HasPrefix(name, "~") {
		return false
	}
	for step := range strings.SplitSeq(name, "/") {
		if up, _ := path.Match(step, ".."); up && strings.HasPrefix(step, ".") {
			return false
		}
	}
	return !path.IsAbs(name) || strings.HasPrefix(name+"/", rpmscript.TopDir+"/")
}

func shown(value string) string { return strings.ReplaceAll(value, computed, "$(...)") }
