package malformed

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// tokens reads a tag up to end, which counts only outside strings and brackets.
func (s *scanner) tokens(end string) (tokens []string, cause string) {
	if strings.HasPrefix(s.text[s.pos:], "-") || strings.HasPrefix(s.text[s.pos:], "+") {
		s.pos++
	}
	var closers []byte
	for {
		rest := strings.TrimLeftFunc(s.text[s.pos:], unicode.IsSpace)
		s.pos = len(s.text) - len(rest)
		if rest == "" {
			return nil, fmt.Sprintf("%s has no %s", s.text[s.tag:s.tag+2], end)
		}
		if after, ok := strings.CutPrefix(strings.TrimPrefix(strings.TrimPrefix(rest, "-"), "+"), end); ok && len(closers) == 0 {
			s.pos = len(s.text) - len(after)
			return tokens, ""
		}
		n := 1
		switch c := rest[0]; {
		case c == '"' || c == '\'':
			for ; n < len(rest) && rest[n] != c; n++ {
				if rest[n] == '\\' {
					n++
				}
			}
			if n++; n > len(rest) {
				return nil, "a string is not closed"
			}
		case isWord(rest):
			for n < len(rest) && isWord(rest[n:]) {
				n++
			}
		case strings.IndexByte("([{", c) >= 0:
			closers = append(closers, ")]}"[strings.IndexByte("([{", c)])
		case strings.IndexByte(")]}", c) >= 0 && len(closers) == 0:
			return nil, fmt.Sprintf("%q comes where %s is due", c, end)
		case strings.IndexByte(")]}", c) >= 0:
			if due := closers[len(closers)-1]; due != c {
				return nil, fmt.Sprintf("%q comes where %q is due", c, due)
			}
			closers = closers[:len(closers)-1]
		case len(rest) > 1 && slices.Contains([]string{"==", "!=", "<=", ">=", "**", "//"}, rest[:2]):
			n = 2
		case strings.IndexByte("$?&!@#^`\\", c) >= 0:
			return nil, fmt.Sprintf("%q cannot be in a tag, outside a string", c)
		}
		tokens, s.pos = append(tokens, rest[:n]), s.pos+n
	}
}

// isWord reports whether text starts with part of a name or a number.
func isWord(text string) bool {
	c := rune(text[0])
	return c >= utf8.RuneSelf || c == '_' || unicode.IsLetter(c) || unicode.IsDigit(c)
}

var (
	// infix operators need a value on each side. The others may also start a value.
	infix     = []string{"|", ".", "~", "/", "//", "%", "==", "!=", "<", "<=", ">", ">=", "="}
	operators = append([]string{"+", "-", "*", "**"}, infix...)
	keywords  = []string{"and", "or", "not", "in", "is", "if", "else", "recursive"}
)

// expression looks only at neighbours: an operator with no value, or two values with no operator.
func expression(tokens []string) string {
	if len(tokens) == 0 {
		return "the tag has no expression"
	} else if slices.Contains(infix, tokens[0]) {
		return fmt.Sprintf("%q has no value before it", tokens[0])
	}
	plain := func(t string) bool { return isWord(t) && t[0] < utf8.RuneSelf && !slices.Contains(keywords, t) }
	tested := false // A test takes an argument with no brackets: `a is divisibleby 3`.
	for i, t := range tokens {
		next := ")"
		if i+1 < len(tokens) {
			next = tokens[i+1]
		}
		tested = tested || t == "is"
		switch {
		case t == "|" && !isWord(next):
			return `"|" has no filter after it`
		case slices.Contains(operators, t) && (slices.Contains(infix, next) || strings.Contains(")]},", next)):
			return fmt.Sprintf("%q has no value after it", t)
		case !tested && plain(t) && plain(next):
			return fmt.Sprintf("there is no operator between %s and %s", t, next)
		}
	}
	return ""
}
