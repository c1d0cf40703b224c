package oci

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/caasrel/caasrel/internal/problem"
)

// defaultPath is what Docker and containerd give an image that sets no PATH.
const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// reference matches the start of \$, $NAME, ${NAME}, ${NAME:-word} or ${NAME:+word}.
var reference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\\\$|\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)(\}|:?[-+])`)
})

// expansion expands variables as a Dockerfile's ENV does. Quotes and other
// backslashes stay, since YAML has done the quoting.
type expansion struct {
	base, own map[string]string
	// open has the variables that are being expanded, so that a cycle ends.
	open map[string]bool
	// unset is told of each variable that is used and has no value.
	unset func(name string)
}

// expandEnv returns the variables with references to the base's replaced. It refuses
// one with no value, which would cut a text at its dollar sign, or put the current folder into a search path.
func expandEnv(own map[string]string, base *Artifact) (map[string]string, error) {
	e := expansion{base: map[string]string{"PATH": defaultPath}, own: own, open: map[string]bool{}}
	if base != nil {
		for _, pair := range base.ConfigFile().Config.Env {
			name, value, _ := strings.Cut(pair, "=")
			e.base[name] = value
		}
	}
	expanded := map[string]string{}
	var err error
	for _, name := range slices.Sorted(maps.Keys(own)) {
		e.unset = func(used string) {
			err = problem.New("env %s uses $%s, which the image does not set", name, used).
				Hint(`set it, or write ${%s:-} if it may be empty, or \$ for a dollar sign`, used)
		}
		expanded[name] = e.valueOf(name)
		if err != nil {
			return nil, err
		}
	}
	return expanded, nil
}

func (e expansion) valueOf(name string) string {
	e.open[name] = true
	defer delete(e.open, name)
	return e.expand(e.own[name])
}

// lookUp prefers the base's value, as the variables of one ENV instruction do.
func (e expansion) lookUp(name string) (value string, set bool) {
	if value, ok := e.base[name]; ok {
		return value, true
	}
	if _, ok := e.own[name]; ok && !e.open[name] {
		return e.valueOf(name), true
	}
	return "", false
}

func (e expansion) expand(text string) string {
	var out strings.Builder
	for {
		at := reference().FindStringIndex(text)
		if at == nil {
			return out.String() + text
		}
		match := reference().FindStringSubmatch(text)
		out.WriteString(text[:at[0]])
		text = text[at[1]:]
		name := match[1] + match[2]
		operator := strings.TrimSuffix(match[3], "}")
		if name == "" {
			out.WriteString("$")
			continue
		}
		value, set := e.lookUp(name)
		if operator == "" {
			if !set {
				e.unset(name)
			}
			out.WriteString(value)
			continue
		}
		end := closingBrace(text)
		if end < 0 {
			out.WriteString(match[0])
			continue
		}
		counts := value != "" || set && !strings.HasPrefix(operator, ":")
		if counts == strings.HasSuffix(operator, "+") {
			value = e.expand(text[:end])
		}
		out.WriteString(value)
		text = text[end+1:]
	}
}

// closingBrace returns the index of the brace that ends a word, or -1.
func closingBrace(text string) int {
	depth := 0
	for i, c := range text {
		switch {
		case c == '{':
			depth++
		case c == '}' && depth == 0:
			return i
		case c == '}':
			depth--
		}
	}
	return -1
}
