package workspace_test

import (
	"path/filepath"
	"testing"

	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/workspace"
)

func TestLoadWithZeroOptionsFromInside(t *testing.T) {
	t.Chdir("testdata/release")
	w, err := workspace.Load(".", workspace.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got := w.Options.Spec.Arch; got != spec.HostArch() {
		t.Errorf("the architecture is %v, want %v", got, spec.HostArch())
	}
	if !filepath.IsAbs(w.Root) {
		t.Errorf("the root %s is relative", w.Root)
	}
}
