// Package malformed finds the syntax errors that every Jinja refuses. A failure of
// package jinja's parser proves nothing, since that parser knows only part of the
// language. So this one knows only what is surely wrong, and passes all else.
package malformed

import (
	"fmt"
	"slices"
	"strings"
)

// Find returns the line and the cause of the first such error, or no cause.
func Find(text string) (line int, cause string) {
	if header, _, _ := strings.Cut(text, "\n"); strings.HasPrefix(header, "#jinja2:") &&
		(strings.Contains(header, "_string") || strings.Contains(header, "_prefix")) {
		return 0, ""
	}
	s := scanner{text: text}
	if cause = s.template(); cause == "" {
		return 0, ""
	}
	return 1 + strings.Count(text[:s.tag], "\n"), cause
}

type scanner struct {
	text string
	// tag is where the tag being read starts.
	pos, tag int
	open     []block
}

type block struct {
	word string
	at   int
}

// paired are the tags that need an end. An extension may bring others, so unknown tags pass.
var paired = []string{"if", "for", "macro", "call", "filter", "block", "with", "autoescape", "set", "raw"}

func (s *scanner) template() (cause string) {
	for cause == "" {
		i := strings.IndexByte(s.text[s.pos:], '{')
		if i < 0 || s.pos+i+2 > len(s.text) {
			break
		}
		s.tag = s.pos + i
		s.pos = s.tag + 2
		switch s.text[s.tag+1] {
		case '#':
			comment, after, closed := strings.Cut(s.text[s.pos:], "#}")
			// Jinja lets pass a {# that ends the text.
			if !closed && strings.Trim(comment, "-+\r\n") != "" {
				return "{# has no #}"
			}
			s.pos = len(s.text) - len(after)
		case '{':
			var tokens []string
			if tokens, cause = s.tokens("}}"); cause == "" {
				cause = expression(tokens)
			}
		case '%':
			cause = s.statement()
		default:
			s.pos--
		}
	}
	if cause == "" && len(s.open) > 0 {
		last := s.open[len(s.open)-1]
		s.tag = last.at
		return fmt.Sprintf("{%% %s %%} has no {%% end%[1]s %%}", last.word)
	}
	return cause
}

func (s *scanner) statement() string {
	tokens, cause := s.tokens("%}")
	if cause != "" {
		return cause
	} else if len(tokens) == 0 {
		return "the tag is empty"
	}
	word, rest, inside := tokens[0], tokens[1:], ""
	if len(s.open) > 0 {
		inside = s.open[len(s.open)-1].word
	}
	switch ended, ends := strings.CutPrefix(word, "end"); {
	case word == "raw":
		return s.raw()
	case word == "set" && assigns(rest):
	case slices.Contains(paired, word):
		s.open = append(s.open, block{word, s.tag})
	case ends && slices.Contains(paired, ended) && inside == ended:
		s.open = s.open[:len(s.open)-1]
	case ends && slices.Contains(paired, ended) && inside != "":
		return fmt.Sprintf("{%% %s %%} comes where {%% end%s %%} is due", word, inside)
	case ends && slices.Contains(paired, ended), word == "elif" && inside != "if", word == "else" && inside != "if" && inside != "for":
		return fmt.Sprintf("{%% %s %%} has no block to belong to", word)
	case word == "elseif" || word == "elsif" || word == "else" && slices.Contains(rest, "if"):
		return "Jinja spells this tag {% elif %}"
	}
	if word == "if" || word == "elif" || word == "for" || word == "set" {
		return expression(rest)
	}
	return ""
}

// assigns tells {% set a = b %} from {% set a | f(b=c) %}, which opens a block.
func assigns(tokens []string) bool {
	i := slices.IndexFunc(tokens, func(t string) bool { return t == "=" || t == "|" })
	return i >= 0 && tokens[i] == "="
}

func (s *scanner) raw() string {
	if strings.TrimSpace(s.text[s.pos:]) == "" {
		return "" // As with a comment, Jinja lets it pass at the very end.
	}
	for {
		i := strings.Index(s.text[s.pos:], "{%")
		if i < 0 {
			return "{% raw %} has no {% endraw %}"
		}
		s.pos += i + 2
		const marks = "-+ \t\r\n"
		if rest, ok := strings.CutPrefix(strings.TrimLeft(s.text[s.pos:], marks), "endraw"); ok && strings.HasPrefix(strings.TrimLeft(rest, marks), "%}") {
			return ""
		}
	}
}
