package problem

import (
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestChainKeepsFirstPlaceHintAndCause(t *testing.T) {
	inner := fmt.Errorf("read: %w", Usage("bad: %w", io.EOF).Hint("retry"))
	err := Locate(Locate(inner, Pos{"a", 3}), Pos{"b", 4})
	if err.Error() != "a:3: read: bad: EOF" || HintOf(err) != "retry" || !IsUsage(err) || !errors.Is(err, io.EOF) {
		t.Errorf("got %v, hint %q", err, HintOf(err))
	}
	if Locate(nil, Pos{"a", 1}) != nil || IsUsage(In("a", "bad")) {
		t.Error("nil got a position, or a failure counts as a wrong call")
	}
}

func TestSuggest(t *testing.T) {
	for word, want := range map[string]string{"regitsry": "did you mean `registry`?", "MACRO": "did you mean `macros`?", "zzz": "choose from: macros, registry"} {
		if got := Suggest(word, []string{"registry", "macros"}); got != want {
			t.Errorf("%s: %s", word, got)
		}
	}
}
