package ansible

import (
	"strings"
	"unicode"

	"github.com/caasrel/caasrel/internal/problem"
)

const extraFlag = "-e"

var escapes = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\t`, "\t", `\r`, "\r", `\"`, `"`, `\'`, `'`)

// ParseExtra reads the values of -e: name=value pairs, a JSON or YAML mapping, or @file.
func ParseExtra(args []string, vault *Vault) (*Vars, error) {
	extra := &Vars{}
	for _, arg := range args {
		var vars *Vars
		var err error
		switch {
		case strings.HasPrefix(arg, "@"):
			vars, err = readVarsFile(arg[1:], vault)
		case strings.HasPrefix(arg, "{"), strings.HasPrefix(arg, "["):
			vars, err = ParseVars(File{extraFlag, arg})
		default:
			vars, err = parsePairs(arg)
		}
		if err != nil {
			return nil, err
		}
		extra.merge(vars)
	}
	vault.adopt(extra)
	return extra, nil
}

// parsePairs reads name=value pairs, whose values are always strings.
func parsePairs(arg string) (*Vars, error) {
	words, ok := pairWords(arg)
	if !ok {
		return nil, problem.Usage("a value of -e has an open quote or an open {{").Hint("close it, or give the variables as JSON")
	}
	vars := &Vars{}
	at := problem.Pos{File: extraFlag}
	for _, word := range words {
		name, value, ok := strings.Cut(word, "=")
		if !ok || name == "" {
			return nil, problem.Usage("%q in -e is not name=value", word).Hint("write -e name=value, -e '{\"name\": 1}' or -e @FILE")
		}
		if last := len(value) - 1; last > 0 && value[0] == value[last] && (value[0] == '"' || value[0] == '\'') {
			value = value[1:last]
		}
		vars.set(name, variable{value: deferred(escapes.Replace(value), at), pos: at})
	}
	return vars, nil
}

// pairWords splits at spaces that are outside quotes and template tags.
func pairWords(arg string) (words []string, ok bool) {
	var quote, previous rune
	depth := 0
	start := 0
	for at, c := range arg + " " {
		switch pair := string(previous) + string(c); {
		case (c == '"' || c == '\'') && previous != '\\' && (quote == 0 || quote == c):
			quote ^= c
		case quote != 0:
		case pair == "{{" || pair == "{%" || pair == "{#":
			depth++
			c = 0 // It cannot start another pair.
		case depth > 0 && (pair == "}}" || pair == "%}" || pair == "#}"):
			depth--
			c = 0
		case depth == 0 && c <= unicode.MaxASCII && unicode.IsSpace(c):
			if at > start {
				words = append(words, arg[start:at])
			}
			start = at + 1
		}
		previous = c
	}
	return words, quote == 0 && depth == 0
}
