package jinja

import (
	"strings"
	"testing"

	"github.com/caasrel/caasrel/internal/problem"
)

func TestHugeListIsNotReadBack(t *testing.T) {
	_, err := new(Env).Value(problem.Pos{}, "[{{ '1,' * 2000000 }}]")
	if err == nil || !strings.Contains(err.Error(), "limit of 2 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestStatedLimitsAreTheRealOnes(t *testing.T) {
	for _, c := range []struct {
		before, open, middle, end, after string
		limit                            int
	}{
		{"", "{% if true %}", "{{ 1 }}", "{% endif %}", "", MaxDepth},
		{"", "{% for i in [1] %}", "{{ i }}", "{% endfor %}", "", MaxDepth},
		{"{{ ", "(", "1", ")", " }}", MaxDepth},
		{"{{ 1", " * 1", "", "", " }}", MaxChain},
		{"{% if false %}", "{% elif false %}", "{% else %}1", "", "{% endif %}", MaxChain},
	} {
		render := func(n int) (string, error) {
			return new(Env).File(problem.Pos{}, c.before+strings.Repeat(c.open, n)+c.middle+strings.Repeat(c.end, n)+c.after)
		}
		if got, err := render(c.limit); err != nil || got != "1" {
			t.Errorf("%d times %q gives %q and %v", c.limit, c.open, got, err)
		}
		if _, err := render(c.limit + 1); err == nil || !strings.Contains(err.Error(), "over the limit") {
			t.Errorf("%d times %q gives %v", c.limit+1, c.open, err)
		}
	}
}
