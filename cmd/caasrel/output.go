package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/caasrel/caasrel/internal/redact"
)

// The colours, as SGR codes.
const (
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
)

func fileOf(w io.Writer) (*os.File, bool) {
	if result, ok := w.(*resultWriter); ok {
		w = result.Writer
	}
	f, ok := w.(*os.File)
	return f, ok
}

func (a *app) isTerminal(w io.Writer) bool {
	f, ok := fileOf(w)
	return ok && term.IsTerminal(int(f.Fd())) && a.getenv("TERM") != "dumb"
}

func (a *app) paint(w io.Writer, colour, text string) string {
	if a.getenv("NO_COLOR") != "" || !a.isTerminal(w) {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}

// shorten makes the paths in text relative to the working directory.
func (a *app) shorten(text string) string {
	if len(a.dir) < 2 || !strings.Contains(text, a.dir) {
		return text
	}
	return regexp.MustCompile("(^|[\\s\"'`(=])"+regexp.QuoteMeta(a.dir+"/")).ReplaceAllString(text, "$1")
}

// mask takes the known secrets out of text.
func (a *app) mask(text string) string {
	if a.ofWorkspace != nil {
		text = a.ofWorkspace(text)
	}
	return a.secrets.Mask(text)
}

// message prepares a line for standard error.
func (a *app) message(text string) string { return a.shorten(redact.Message(a.mask(text))) }

// printf writes part of the result.
func (a *app) printf(format string, args ...any) {
	a.settle()
	_, _ = io.WriteString(a.stdout, a.mask(fmt.Sprintf(format, args...)))
}

// notef writes a line that is not part of the result.
func (a *app) notef(format string, args ...any) {
	a.settle()
	_, _ = fmt.Fprintln(a.stderr, a.message(fmt.Sprintf(format, args...)))
}

// result prints value as JSON, or else calls text.
func (a *app) result(value any, text func()) error {
	a.settle()
	if !a.json {
		text()
		return nil
	}
	enc := json.NewEncoder(masked{a})
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(value)
}

// masked is standard output, for those who write a whole document at once.
type masked struct{ *app }

func (m masked) Write(p []byte) (int, error) {
	_, err := io.WriteString(m.stdout, m.mask(string(p)))
	return len(p), err
}

func (a *app) table(rows [][]string) {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		_, _ = fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	_ = w.Flush()
	for line := range strings.Lines(out.String()) {
		a.printf("%s\n", strings.TrimRight(line, " \n"))
	}
}

// count returns "1 image" or "2 images".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// wrap breaks lines between words on a terminal, and leaves logs as they are.
func (a *app) wrap(w io.Writer, text string) string {
	if !a.isTerminal(w) {
		return text
	}
	f, _ := fileOf(w)
	width, _, _ := term.GetSize(int(f.Fd()))
	return wrapAt(text, max(width, 40))
}

func wrapAt(text string, width int) string {
	colours := regexp.MustCompile("\x1b\\[\\d+m")
	var out strings.Builder
	for line := range strings.Lines(text) {
		column := 0
		for i, word := range strings.Split(line, " ") {
			length := utf8.RuneCountInString(strings.TrimSuffix(colours.ReplaceAllString(word, ""), "\n"))
			// A word that fits no line, such as a long path, stays with what introduces it.
			if column > 8 && column+1+length > width {
				out.WriteString("\n    ")
				column = 4
			} else if i > 0 {
				out.WriteByte(' ')
				column++
			}
			out.WriteString(word)
			column += length
		}
	}
	return out.String()
}
