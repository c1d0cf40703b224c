package rules

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/internal/problem"
)

func TestTheManualListsEveryRule(t *testing.T) {
	manual, err := os.ReadFile("../../../../docs/checks.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range table {
		row := fmt.Sprintf("\n| `%s` | %s |", r.name, r.severity)
		if !strings.Contains(string(manual), row) {
			t.Errorf("docs/checks.md lacks the row %s", row)
		}
	}
	rows := regexp.MustCompile(`(?m)^\| .([a-z-]+). \| (?:error|warning) \|`)
	for _, row := range rows.FindAllStringSubmatch(string(manual), -1) {
		if !slices.Contains(Names(), row[1]) {
			t.Errorf("docs/checks.md lists %s, which is no rule", row[1])
		}
	}
}

func TestErrorsOfEarlierStagesBecomeFindings(t *testing.T) {
	s := Subject{
		Unmet:     []error{errors.New("too old")},
		Pins:      []error{problem.Pos{File: "a", Line: 2}.Errorf("no match").Hint("mend it")},
		Forgotten: []error{problem.In("b", "changed").Hint("bump it")},
	}
	want := []Finding{
		{Rule: "version-skew", Severity: Error, Message: "too old", Consequence: "these versions do not work together"},
		{Rule: "pin", Severity: Error, File: "a", Line: 2, Message: "no match", Consequence: "a bump would leave this place at another version", Fix: "mend it"},
		{Rule: "forgotten-bump", Severity: Error, File: "b", Message: "changed", Consequence: "hosts that have this version would never get the change", Fix: "bump it"},
	}
	if got := Run(t.Context(), s).Findings; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestTextsMayReuseTheirBytes(t *testing.T) {
	texts := func(yield func(string, []byte) bool) {
		buffer := []byte("\nglpat-" + "0123456789abcdefghij")
		if yield("token", buffer) {
			copy(buffer, "\nplain ")
			yield("plain", buffer)
		}
	}
	expect(t, Run(t.Context(), Subject{Texts: texts}).Findings, "2 error secret: the file holds a GitLab token")
}
