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
