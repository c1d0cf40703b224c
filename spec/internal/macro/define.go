package macro

import (
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
)

func isNameByte(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

func nameLength(s string) int {
	n := 0
	for n < len(s) && isNameByte(s[n]) {
		n++
	}
	return n
}

func emptyBody(name string) error {
	return problem.New("macro %%%s has an empty body", name).Hint("give it a value, or %%{nil} for none")
}

// parseHead reads a definition's name and options.
func parseHead(s string) (d *Def, rest string, err error) {
	s = strings.TrimLeft(s, " \t")
	n := nameLength(s)
	if n == 0 || '0' <= s[0] && s[0] <= '9' || s[:n] == "_" {
		word, _, _ := strings.Cut(s, "\n")
		return nil, "", problem.New("%.40q does not start with a macro's name", word).
			Hint("a name has letters, digits and underscores, and is followed by a space and its value")
	}
	d = &Def{Name: s[:n]}
	rest = s[n:]
	if builtinNamed(d.Name) != nil {
		return nil, "", problem.New("macro %%%s is built in, and cannot be defined", d.Name).Hint("choose another name")
	}
	if strings.HasPrefix(rest, "(") {
		d.options, rest, d.parametric = strings.Cut(rest[1:], ")")
		if !d.parametric {
			return nil, "", problem.New("the options of macro %%%s are not closed", d.Name).Hint("add the missing )")
		}
	}
	return d, rest, nil
}

// parseDefinition reads what follows %define, with the line breaks after it.
func parseDefinition(s string) (d *Def, rest string, err error) {
	d, s, err = parseHead(s)
	if err != nil {
		return nil, "", err
	}
	s = strings.TrimLeft(s, " \t")
	if strings.HasPrefix(s, "{") {
		n := closing(s)
		if n < 0 {
			return nil, "", unclosed("{")
		}
		d.Body = s[1:n]
		s = s[n+1:]
	} else {
		var body strings.Builder
		var open Nesting
		for s != "" && (s[0] != '\n' || open.braces+open.parens > 0) {
			n := open.step(s)
			if s[0] == '\\' && n == 2 {
				body.WriteByte(s[1])
			} else {
				body.WriteString(s[:n])
			}
			s = s[n:]
		}
		if open.Open() {
			return nil, "", problem.New("the body of macro %%%s is not closed", d.Name).Hint("add the missing bracket")
		}
		d.Body = strings.TrimRight(body.String(), " \t\r\n")
	}
	if d.Body == "" {
		return nil, "", emptyBody(d.Name)
	}
	return d, strings.TrimLeft(s, "\r\n"), nil
}

// Nesting counts the open %{, %( and %[ in text that is read piece by piece.
type Nesting struct{ braces, parens, brackets int }

// Open reports whether a macro is still open.
func (n *Nesting) Open() bool { return n.braces+n.parens+n.brackets > 0 }

// Continues reads one line, and reports whether the next belongs to it.
func (n *Nesting) Continues(line string) bool {
	escaped := false
	for line != "" {
		escaped = line == "\\\n"
		line = line[n.step(line):]
	}
	return escaped || n.Open()
}

// step reads one character or pair, and returns its length.
func (n *Nesting) step(s string) int {
	if len(s) > 1 && (s[0] == '\\' || s[0] == '%' && s[1] == '%') {
		return 2
	}
	for i, count := range [...]*int{&n.braces, &n.parens, &n.brackets} {
		opener := "{(["[i]
		closer := "})]"[i]
		switch {
		case len(s) > 1 && s[0] == '%' && s[1] == opener:
			*count++
			return 2
		case *count > 0 && s[0] == opener:
			*count++
		case *count > 0 && s[0] == closer:
			*count--
		}
	}
	return 1
}

// closing returns the index of the bracket that closes s[0], or -1.
func closing(s string) int {
	closer := "})]"[strings.IndexByte("{([", s[0])]
	depth := 0
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case s[0]:
			depth++
		case closer:
			depth--
			if depth == 0 {
				return i
			}
		}
	}
	return -1
}

func unclosed(opener string) error {
	return problem.New("%%%s is never closed", opener).Hint("close it, or write %%%% for a literal percent sign")
}
