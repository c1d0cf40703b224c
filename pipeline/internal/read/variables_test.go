package read

import (
	"strings"
	"testing"
)

func TestAScriptNamesOnlyWhatItTakesFromItsCaller(t *testing.T) {
	for script, want := range map[string]string{
		"echo $A ${B:-x} \"$(cat $C)\"":         "A B C",
		"# $A\necho '$B'\ncat <<'E'\n$C\nE":     "",
		"A=1; export B=$PWD; echo $A $B":        "PWD",
		"A=${A:-1}; echo $A":                    "A",
		"if x; then A=1; fi; B=1 x; echo $A $B": "A B",
		"%setup -q\necho $A; fi":                "A",
	} {
		if got := strings.Join(variablesNamedIn(script), " "); got != want {
			t.Errorf("%q names %q, want %q", script, got, want)
		}
	}
}
