package getopt

import (
	"slices"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	quiet := Option{Letter: 'q'}
	name := func(value string) Option { return Option{Letter: 'n', Value: value, HasValue: true} }
	for _, c := range []struct {
		args     string
		options  []Option
		operands []string
	}{
		{"-q -n app", []Option{quiet, name("app")}, nil},
		{"-qnapp", []Option{quiet, name("app")}, nil},
		{"-n -q", []Option{name("-q")}, nil},
		{"a -q - b", []Option{quiet}, []string{"a", "-", "b"}},
		{"a -- -q", nil, []string{"a", "-q"}},
	} {
		options, operands, err := Parse("setup", "qn:", strings.Fields(c.args))
		if err != nil || !slices.Equal(options, c.options) || !slices.Equal(operands, c.operands) {
			t.Errorf("%s: got %+v, %q, %v", c.args, options, operands, err)
		}
	}
	for arg, want := range map[string]string{"-qx": "%setup has no option -x", "-:": "no option -:", "-n": "lacks its value"} {
		if _, _, err := Parse("setup", "qn:", []string{arg}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", arg, err, want)
		}
	}
}

func TestSplitWordsKeepsQuotesAndBackslashes(t *testing.T) {
	got := SplitWords(" a\t" + `"b c"d  '' 'e"f' g\ `)
	if want := []string{"a", "b cd", "", `e"f`, `g\`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
