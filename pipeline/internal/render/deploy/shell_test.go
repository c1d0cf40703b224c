package deploy

import (
	"fmt"
	"testing"
)

var scripts = map[string]string{
	"a 'b c' \"d\"e \\\n f # g\nh":   `[["a" "b c" "de" "f"] ["h"]]`,
	"a --b=$C/${D:-e} $(f; g) '$H'":  `[["a" "--b=<unknown>/<unknown>" "<unknown>" "$H"]]`,
	"a --b=1 1>>/log 2>&1 | c && d":  `[["a" "--b=1"] ["c"] ["d"]]`,
	"a --b=<unknown>:1 > log `c` ''": `[["a" "--b=<unknown>:1" "<unknown>" ""]]`,
}

func TestShellCommands(t *testing.T) {
	for script, want := range scripts {
		if got := fmt.Sprintf("%q", shellCommands(script)); got != want {
			t.Errorf("%q: got %s, want %s", script, got, want)
		}
	}
}

func FuzzShellCommands(f *testing.F) {
	for script := range scripts {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		for _, words := range shellCommands(script) {
			if len(words) == 0 {
				t.Error("a command has no words")
			}
		}
	})
}
