package macro

import (
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
)

// quoteMark surrounds the result of %{quote:}, so that it stays one argument.
const quoteMark = "\x1f"

func (e *expansion) arguments(r reference) ([]string, error) {
	text, err := e.expand(r.colon + r.words)
	if r.hasColon {
		return []string{strings.ReplaceAll(text, quoteMark, "")}, err
	}
	quoted := false
	words := strings.FieldsFunc(text, func(c rune) bool {
		quoted = quoted != (c == rune(quoteMark[0]))
		return !quoted && (c == ' ' || c == '\t')
	})
	for i, w := range words {
		words[i] = strings.ReplaceAll(w, quoteMark, "")
	}
	return words, err
}

// call expands a parametric macro.
func (e *expansion) call(d *Def, r reference) (string, error) {
	args, err := e.arguments(r)
	if err != nil {
		return "", err
	}
	var options []Option
	operands := args
	if d.options != "-" {
		if options, operands, err = ParseOptions(d.Name, d.options, args); err != nil {
			return "", err
		}
	}
	if err := e.spend((len(args) + 4) * (callCost + e.level)); err != nil {
		return "", err
	}
	e.level++
	defer e.leave()
	bind := func(name, value string) {
		e.push(&Def{Name: name, Body: value, literal: true, automatic: true, level: e.level})
	}
	bind("0", d.Name)
	bind("**", strings.Join(args, " "))
	bind("*", strings.Join(operands, " "))
	bind("#", strconv.Itoa(len(operands)))
	for i, operand := range operands {
		bind(strconv.Itoa(i+1), operand)
	}
	for _, o := range options {
		flag := "-" + string(o.Letter)
		if o.HasValue {
			bind(flag+"*", o.Value)
			bind(flag, flag+" "+o.Value)
		} else {
			bind(flag, flag)
		}
	}
	return e.body(d)
}

// Option is one option of a macro or a section.
type Option struct {
	Letter   byte
	Value    string
	HasValue bool
}

// ParseOptions splits args as getopt does. In letters, a colon follows each
// option that takes a value.
func ParseOptions(name, letters string, args []string) (options []Option, operands []string, err error) {
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			return options, append(operands, args[i+1:]...), nil
		}
		if len(arg) < 2 || arg[0] != '-' {
			operands = append(operands, arg)
			continue
		}
		for arg = arg[1:]; arg != ""; {
			o := Option{Letter: arg[0]}
			at := strings.IndexByte(letters, o.Letter)
			if at < 0 || o.Letter == ':' {
				return nil, nil, problem.New("%%%s has no option -%c", name, o.Letter).
					Hint("its options are (%s)", letters)
			}
			if arg, o.HasValue = arg[1:], strings.HasPrefix(letters[at+1:], ":"); o.HasValue {
				if o.Value, arg = arg, ""; o.Value == "" {
					if i++; i == len(args) {
						return nil, nil, problem.New("option -%c of %%%s lacks its value", o.Letter, name).Hint("add the value after it")
					}
					o.Value = args[i]
				}
			}
			options = append(options, o)
		}
	}
	return options, operands, nil
}
