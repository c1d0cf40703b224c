package bump

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/caasrel/caasrel/spec/workspace"
)

func TestWorkGrowsWithTheComponents(t *testing.T) {
	allocations := func(count int) float64 {
		root := t.TempDir()
		for i := range count {
			name := fmt.Sprint("c", i)
			dir := filepath.Join(root, "components", name)
			if err := os.MkdirAll(dir, 0o750); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(filepath.Join(dir, name+".spec"), []byte(specText(name, "1", "1")+"Source0: a\n"), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		w, err := workspace.Load(root, workspace.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var req Request
		for _, c := range w.Components {
			req.Targets = append(req.Targets, Target{Component: c})
		}
		return testing.AllocsPerRun(1, func() {
			if plan, err := Make(w, req); err != nil || len(plan.Changes) != count {
				t.Fatalf("got %v", err)
			}
		})
	}
	if small, large := allocations(15), allocations(150); large > 12*small {
		t.Errorf("bumping 15 components allocates %v times, and 150 components %v times", small, large)
	}
}
