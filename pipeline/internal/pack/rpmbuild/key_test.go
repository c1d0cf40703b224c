package rpmbuild

import (
	"path/filepath"
	"testing"

	"github.com/caasrel/caasrel/spec"
)

func TestTheStockComponentsAreCached(t *testing.T) {
	paths, _ := filepath.Glob("../../../../components/*/*.spec")
	if len(paths) == 0 {
		t.Fatal("there is no stock spec")
	}
	for _, path := range paths {
		s, err := spec.Parse(path, spec.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if inputsOf(Request{Spec: s, FolderSource: s.Sources[0].FileName()}) == nil {
			t.Errorf("%s would be built every time", path)
		}
	}
}
