package deploy

import (
	"strings"

	"github.com/caasrel/caasrel/internal/jinja"
)

// shellCommands splits a script into the words of its simple commands. It runs
// nothing: an expansion reads jinja.Unknown, and redirections are left out.
func shellCommands(script string) [][]string {
	var (
		commands         [][]string
		words            []string
		word             strings.Builder
		quote            byte
		begun, redirects bool
	)
	write := func(text string) {
		word.WriteString(text)
		begun = true
	}
	endWord := func() {
		if begun && !redirects {
			words = append(words, word.String())
		}
		redirects = redirects && !begun
		begun = false
		word.Reset()
	}
	script += "\n"
	for i := 0; i < len(script); i++ {
		c := script[i]
		rest := script[i:]
		switch {
		case strings.HasPrefix(rest, jinja.Unknown):
			write(jinja.Unknown)
			i += len(jinja.Unknown) - 1
		case quote != 0 && c == quote:
			quote = 0
		case quote == '\'':
			write(rest[:1])
		case c == '\\':
			i++
			if script[i] != '\n' {
				write(rest[1:2])
			}
		case c == '$' || c == '`':
			write(jinja.Unknown)
			i += expansionLength(rest) - 1
		case quote != 0:
			write(rest[:1])
		case c == '"' || c == '\'':
			quote = c
			begun = true
		case c == '#' && !begun:
			i += strings.IndexByte(rest, '\n') - 1
		case c == '<' || c == '>':
			// A number before it is a file descriptor.
			begun = strings.Trim(word.String(), "0123456789") != ""
			endWord()
			redirects = true
			if rest[1] == '&' {
				i++
			}
		case c == ' ' || c == '\t':
			endWord()
		case strings.IndexByte("\n;&|()", c) >= 0:
			endWord()
			if len(words) > 0 {
				commands = append(commands, words)
			}
			words = nil
			redirects = false
		default:
			write(rest[:1])
		}
	}
	endWord()
	if len(words) > 0 {
		commands = append(commands, words)
	}
	return commands
}

// expansionLength measures the $NAME, ${...}, $(...) or `...` that text starts with.
func expansionLength(text string) int {
	if text[0] == '`' {
		return 2 + strings.IndexByte(text[1:], '`')
	}
	if text[1] != '(' && text[1] != '{' {
		return 1 + strings.IndexFunc(text[1:], func(c rune) bool { return !isWordChar(c) && c != '@' && c != '*' })
	}
	depth := 0
	for i, c := range text {
		switch c {
		case '(', '{':
			depth++
		case ')', '}':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

func isWordChar(c rune) bool {
	return c == '_' || c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}
