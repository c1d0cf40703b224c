package rpmbuild

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestGlobSeesDanglingLinksAndBoundsBraces(t *testing.T) {
	root := t.TempDir()
	x := filepath.Join(root, "x")
	err := errors.Join(os.Mkdir(x, 0o750), os.WriteFile(x+"/a", nil, 0o600), os.WriteFile(x+"/.dot", nil, 0o600), os.Symlink("nowhere", x+"/link"))
	if err != nil {
		t.Fatal(err)
	}
	for pattern, want := range map[string]string{
		"x/{a,link}": "x/a x/link", "*/link": "x/link", "x/***": "x/a x/link", "x/{.d*,a,a,b}": "x/.dot x/a", "x/{..,y}/../x/a": "",
	} {
		got, err := glob(root, pattern)
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s matches %q, %v", pattern, got, err)
		}
	}
	if _, err := glob(root, strings.Repeat("{a,b}", 30)); err == nil {
		t.Error("30 pairs of braces were expanded")
	}
}
