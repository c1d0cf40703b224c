package spec

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/spec/internal/macro"
)

const (
	maxIncludeDepth = 32
	maxIncludes     = 1000
	// maxLines counts the lines that macros and included files add, too.
	maxLines = 500_000
)

const buildRootTag = "buildroot:"

// expanded is a line that survived the conditionals, with its origin.
type expanded struct {
	Line
	site  Site
	trace macro.Trace
}

// reader turns files into expanded lines: it joins continued lines, expands
// macros, follows %include and drops false branches.
type reader struct {
	macros   *macro.Table
	open     func(path string) (resolved string, data []byte, err error)
	emit     func(expanded) error
	branches []branch
	depth    int
	included int
	lines    int
	// lenient passes over a line that cannot be read.
	lenient bool
}

type branch struct {
	pos Pos
	// live is whether lines are read now, and pending whether a later branch may be.
	live, pending, sawElse bool
}

func (r *reader) live() bool { return len(r.branches) == 0 || r.branches[len(r.branches)-1].live }

func (r *reader) read(path string, data []byte) error {
	text := string(data)
	if textfile.IsUTF16(data) {
		text = textfile.Clean(data)
	}
	newline := "\n"
	if !strings.Contains(text, "\n") {
		newline = "\r"
	}
	offset := len(text) - len(strings.TrimPrefix(text, textfile.BOM))
	number := 1
	for offset < len(text) {
		site := Site{Pos: Pos{File: path, Line: number}, Start: offset}
		var logical strings.Builder
		var nesting macro.Nesting
		for more := true; more && offset < len(text); number++ {
			line, _, _ := strings.Cut(text[offset:], newline)
			offset = min(len(text), offset+len(line)+1)
			line = strings.TrimSuffix(line, "\r") + "\n"
			logical.WriteString(line)
			more = nesting.Continues(line)
		}
		if nesting.Open() && !r.lenient {
			return site.Errorf("a macro that opens here is never closed").
				Hint("add the missing bracket, or write %%%% for a literal percent sign")
		}
		site.End = offset
		if err := r.logical(logical.String(), site); r.stopsAt(err) {
			return problem.Locate(err, site.Pos)
		}
	}
	if r.depth == 0 && len(r.branches) > 0 && !r.lenient {
		return r.branches[len(r.branches)-1].pos.Errorf("this %%if is never closed").Hint("add the missing %%endif")
	}
	return nil
}

func (r *reader) stopsAt(err error) bool {
	return err != nil && (!r.lenient || errors.Is(err, errNoarch) || r.lines > maxLines)
}

func (r *reader) logical(text string, site Site) error {
	wanted := r.live()
	if name, _ := directive(text); strings.HasPrefix(name, "elif") && len(r.branches) > 0 {
		wanted = r.branches[len(r.branches)-1].pending
	}
	var trace macro.Trace
	physical := strings.Count(text, "\n")
	if wanted {
		var err error
		text, trace, err = r.macros.Expand(text, site)
		if err != nil {
			return err
		}
		// rpm ignores this tag, in which old specs name their user or a temporary folder.
		if !strings.EqualFold(text[:min(len(text), len(buildRootTag))], buildRootTag) {
			r.macros.Keep(trace)
		}
	}
	if name, _ := directive(text); name != "" {
		text = strings.ReplaceAll(text, "\\\n", "  ")
	}
	pos := site.Pos
	for line := range strings.Lines(text) {
		r.lines++
		if r.lines > maxLines {
			return problem.New("the spec goes past the limit of %d lines, with its macros expanded", maxLines).
				Hint("move long text to a source, or a list of files to %%files -f")
		}
		var err error
		if name, argument := directive(line); name != "" {
			err = r.direct(name, argument, pos, trace)
		} else if r.live() {
			err = r.emit(expanded{Line{pos, strings.TrimSuffix(line, "\n"), undefinedIn(line, trace)}, site, trace})
		}
		if r.stopsAt(err) {
			return withFailure(err, trace.Failure)
		}
		pos.Line = min(pos.Line+1, site.Line+physical-1)
	}
	return nil
}

// withFailure adds the likely cause to an error in a line that needed a failed command.
func withFailure(err error, failure macro.Failure) error {
	var fault *problem.Error
	if failure == "" || !errors.As(err, &fault) {
		return err
	}
	return fault.Pos.Errorf("%s; %w", fault.Cause(), failure).Hint("make the command work in the folder of the spec's sources, or write the value itself")
}

func undefinedIn(line string, trace macro.Trace) []string {
	var found []string
	for _, written := range trace.Undefined[:min(len(trace.Undefined), 100)] {
		if strings.Contains(line, written) {
			found = append(found, written)
		}
	}
	return found
}

// firstWord splits a line that starts with % into that word, less the %, and the rest.
func firstWord(line string) (word, rest string) {
	line, ok := strings.CutPrefix(line, "%")
	if !ok {
		return "", ""
	}
	end := strings.IndexAny(line+" ", " \t\n")
	return line[:end], strings.TrimSpace(line[end:])
}

func directive(line string) (name, argument string) {
	name, argument = firstWord(strings.TrimLeft(line, " \t"))
	switch name {
	case "if", "ifarch", "ifnarch", "ifos", "ifnos", "elif", "elifarch", "elifos", "else", "endif", "include":
		return name, argument
	}
	name, _, _ = strings.Cut(name, "#")
	if name == "else" || name == "endif" {
		return name, ""
	}
	return "", ""
}

func (r *reader) direct(name, argument string, pos Pos, trace macro.Trace) error {
	if name == "include" {
		return r.include(argument, trace)
	}
	if strings.HasPrefix(name, "if") {
		r.branches = append(r.branches, branch{pos: pos, pending: r.live()})
	} else if len(r.branches) == 0 {
		return problem.New("%%%s has no %%if", name).Hint("remove it, or add the %%if")
	}
	b := &r.branches[len(r.branches)-1]
	switch {
	case name == "endif":
		r.branches = r.branches[:len(r.branches)-1]
		return nil
	case b.sawElse:
		return problem.New("%%%s comes after %%else", name).Hint("add the missing %%endif before it")
	case name == "else" || !b.pending:
		b.live = b.pending
		b.pending = false
		b.sawElse = name == "else"
		return nil
	case trace.Unsupported != "":
		return unsupported(trace.Unsupported)
	}
	var err error
	b.live, err = r.holds(strings.TrimPrefix(name, "el"), argument)
	b.pending = !b.live
	if err != nil && len(undefinedIn(argument, trace)) > 0 {
		return UndefinedError(pos, undefinedIn(argument, trace)[0])
	}
	return err
}

func (r *reader) holds(test, argument string) (bool, error) {
	if test == "if" {
		return macro.Condition(argument)
	}
	subject := "%{_target_os}"
	if strings.HasSuffix(test, "arch") {
		subject = "%{_target_cpu}"
	}
	subject, _, err := r.macros.Expand(subject, Site{})
	listed := slices.ContainsFunc(splitList(argument), func(w string) bool { return strings.EqualFold(w, subject) })
	return listed != strings.HasPrefix(test, "ifn"), err
}

func (r *reader) include(path string, trace macro.Trace) error {
	if !r.live() {
		return nil
	}
	if trace.Unsupported != "" {
		return unsupported(trace.Unsupported)
	}
	r.included++
	if r.depth >= maxIncludeDepth || r.included > maxIncludes {
		return problem.New("%%include goes past the limit of %d levels or %d files", maxIncludeDepth, maxIncludes).
			Hint("look for a file that includes itself")
	}
	resolved, data, err := r.open(path)
	if err != nil {
		hint := "put the file beside the spec"
		if !errors.Is(err, fs.ErrNotExist) {
			hint = cmp.Or(problem.HintOf(err), hint)
		}
		return problem.New("cannot include %s", err.Error()).Hint("%s", hint)
	}
	r.depth++
	defer func() { r.depth-- }()
	return r.read(resolved, data)
}
