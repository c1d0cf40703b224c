package rules

import (
	"strings"
	"testing"

	"github.com/caasrel/caasrel/internal/redact"
)

func TestASecretIsFoundAcrossTheStretchesOfALargeFile(t *testing.T) {
	const value = "hush-0123456789"
	known := redact.OfPassed([]string{"T=" + value}, []string{"T"})
	for _, lines := range []int{0, 1<<20 + longestForm - 5, 3 << 20} {
		for _, secret := range []string{value, "glpat-" + "aB3dE5gH7jK9mN1pQ3sT"} {
			text := strings.Repeat("\n", lines) + secret + strings.Repeat("\n", 100)
			leaks, err := StreamLeaks("f", strings.NewReader(text), known, true)
			if err != nil || len(leaks) != 1 || leaks[0].Line != lines+1 {
				t.Errorf("after %d lines: got %v, %v", lines, leaks, err)
			}
		}
	}
}
