// Package getopt reads the arguments of a macro, a section heading or a %prep
// command, as rpm does.
package getopt

import (
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
)

// Option is one option of a macro or a section.
type Option struct {
	Letter   byte
	Value    string
	HasValue bool
}

// Parse splits args as getopt does. In letters, a colon follows each
// option that takes a value.
func Parse(name, letters string, args []string) (options []Option, operands []string, err error) {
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
			arg = arg[1:]
			o.HasValue = strings.HasPrefix(letters[at+1:], ":")
			if o.HasValue {
				o.Value = arg
				arg = ""
				if o.Value == "" {
					i++
					if i == len(args) {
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

// SplitWords splits at blanks, and keeps quoted text together.
func SplitWords(s string) []string {
	var words []string
	var word strings.Builder
	var quote byte
	started := false
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
			started = true
		case quote == 0 && (c == ' ' || c == '\t'):
			if started {
				words = append(words, word.String())
			}
			word.Reset()
			started = false
		default:
			word.WriteByte(c)
			started = true
		}
	}
	if started {
		words = append(words, word.String())
	}
	return words
}
