package spec

import (
	"maps"
	"strings"
	"testing"
)

const expandedSpec = `Name: tool
Version: 1.2
Release: 3.el9
Source: https://example.com/tool%2B1.tar.gz
Patch0007: fix.patch
BuildRequires: gcc, pkgconfig(z) >= 1:2, (a or b)
%description
Source9: 100% prose
`

func TestWhatRpmspecPrintsIsReadAsItIs(t *testing.T) {
	s, err := ParseExpanded("/tool.spec", expandedSpec)
	if err != nil {
		t.Fatal(err)
	}
	if want := map[string]string{"Source0": "https://example.com/tool%2B1.tar.gz", "Patch7": "fix.patch"}; !maps.Equal(s.SourceTags(), want) {
		t.Errorf("the sources are %v", s.SourceTags())
	}
	var needs []string
	for _, d := range s.BuildRequires {
		needs = append(needs, d.String())
	}
	if got := strings.Join(needs, "; "); got != "gcc; pkgconfig(z) >= 1:2; (a or b)" {
		t.Errorf("the BuildRequires are %s", got)
	}
}

func TestAMacroThatRpmspecLeavesInTheVersionIsRefused(t *testing.T) {
	_, err := ParseExpanded("/tool.spec", strings.Replace(expandedSpec, "1.2", "%{ver}", 1))
	if err == nil || !strings.Contains(err.Error(), "%{ver} is not defined") {
		t.Errorf("got %v", err)
	}
}
