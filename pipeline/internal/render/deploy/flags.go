package deploy

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/caasrel/caasrel/internal/jinja"
	"github.com/caasrel/caasrel/internal/problem"
)

// CommandLine is a command's arguments as its program reads them. It keeps the
// words that are no flags too, so that Args can start the program with its faults.
type CommandLine struct {
	// Subcommand is the known words before the first flag, such as "grpc-proxy start".
	Subcommand string
	Flags      []Flag
	// Partial is set if an unknown argument may hide more flags.
	Partial bool

	// head is the words before the first flag, and tail those from "--" on.
	head, tail []string
}

// Flag is one flag and its value, whether they were one argument or two.
type Flag struct {
	// Name is as written, without dashes. Key is the name as the program matches it.
	Name, Key string
	Value     string
	Pos       problem.Pos

	hasValue bool
	// prefix is the dashes and any space before them, and suffix any space at the end.
	prefix, suffix string
	// operands are the words between this flag and the next.
	operands []string
}

// NewFlag returns --name=value.
func NewFlag(name, value string, at problem.Pos) Flag {
	return Flag{Name: name, Key: name, Value: value, Pos: at, hasValue: true}
}

// CommandLine reads c.Args. The next word is the value of a flag that has no "=",
// unless it is a flag itself: which flags are switches is not known here.
func (c Command) CommandLine() CommandLine {
	var line CommandLine
	wantsValue := false
	for i, arg := range c.Args {
		text := strings.TrimSpace(arg.Text)
		if text == "--" {
			for _, rest := range c.Args[i:] {
				line.tail = append(line.tail, rest.Text)
			}
			break
		}
		f, dashed := parseFlag(c.Program, arg)
		if dashed && !strings.Contains(f.Name, jinja.Unknown) {
			line.Flags = append(line.Flags, f)
			wantsValue = !f.hasValue
			continue
		}
		hidden := dashed || strings.HasPrefix(text, jinja.Unknown)
		line.Partial = line.Partial || hidden
		last := len(line.Flags) - 1
		switch {
		case last < 0:
			line.head = append(line.head, arg.Text)
			if !hidden {
				line.Subcommand = strings.TrimSpace(line.Subcommand + " " + text)
			}
		case wantsValue && !dashed:
			line.Flags[last].Value = text
			line.Flags[last].hasValue = true
		default:
			line.Flags[last].operands = append(line.Flags[last].operands, arg.Text)
		}
		wantsValue = false
	}
	return line
}

// parseFlag reads an argument that has dashes and a name. A negative number is no flag.
func parseFlag(program string, arg Arg) (f Flag, ok bool) {
	text := strings.TrimSpace(arg.Text)
	undashed := strings.TrimLeft(text, "-")
	f.Name, f.Value, f.hasValue = strings.Cut(undashed, "=")
	if undashed == text || f.Name == "" || f.Name[0] >= '0' && f.Name[0] <= '9' {
		return Flag{}, false
	}
	f.Key = f.Name
	if strings.HasPrefix(program, "kube") {
		// Kubernetes' programs read an underscore as a dash.
		f.Key = strings.ReplaceAll(f.Name, "_", "-")
	}
	f.Pos = arg.Pos
	trimmed := strings.TrimRightFunc(arg.Text, unicode.IsSpace)
	f.prefix = strings.TrimSuffix(trimmed, undashed)
	f.suffix = arg.Text[len(trimmed):]
	return f, true
}

// Get returns the flag that counts for key, which is the last.
func (l CommandLine) Get(key string) (Flag, bool) {
	for _, f := range slices.Backward(l.Flags) {
		if f.Key == key {
			return f, true
		}
	}
	return Flag{}, false
}

// Value returns the value that counts for key, or "".
func (l CommandLine) Value(key string) string {
	f, _ := l.Get(key)
	return f.Value
}

// Args returns the arguments that start the program, with each value joined to its flag.
func (l CommandLine) Args() []string {
	args := slices.Clone(l.head)
	for _, f := range l.Flags {
		text := cmp.Or(f.prefix, "--") + f.Name
		if f.hasValue {
			text += "=" + f.Value
		}
		args = append(args, text+f.suffix)
		args = append(args, f.operands...)
	}
	return append(args, l.tail...)
}
