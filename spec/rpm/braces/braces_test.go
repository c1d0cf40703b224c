package braces

import (
	"strings"
	"testing"
)

func TestExpand(t *testing.T) {
	for pattern, want := range map[string]string{
		"a{b,c}{,d}":   "ab abd ac acd",
		"{a,{b,c}x}/*": "a/* bx/* cx/*",
		`\{a,b}[{,}]`:  `\{a,b}[{,}]`,
		"a{b":          "a{b",
	} {
		got, err := Expand(pattern)
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s gives %q, %v", pattern, got, err)
		}
	}
}

func TestGrowthIsRefused(t *testing.T) {
	for _, pattern := range []string{strings.Repeat("{a,b}", 30), strings.Repeat("{,}", 30), strings.Repeat("{a}", 1<<20)} {
		if _, err := Expand(pattern); err == nil {
			t.Errorf("%.20s... was expanded", pattern)
		}
	}
}
