package render

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/spec/workspace"
)

func TestUndefinedVersionReachesNoImageOrTemplate(t *testing.T) {
	for _, manifest := range []string{"images: [{name: a}]", "templates: [a.in]"} {
		root := t.TempDir()
		for name, text := range map[string]string{
			"a.spec": "Name: a\nVersion: %{v}\nRelease: 1\n", workspace.ManifestName: manifest, "a.in": "[[ components.a.version ]]",
		} {
			if err := os.WriteFile(filepath.Join(root, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if err := renderFirst(root); !strings.Contains(fmt.Sprint(err), "a.spec:2: macro %{v} is not defined") {
			t.Errorf("%s: got %v", manifest, err)
		}
	}
}

func renderFirst(root string) error {
	w, err := workspace.Load(root, workspace.Options{})
	if err != nil {
		return err
	}
	all, err := w.Select(nil)
	if err != nil {
		return err
	}
	templates, err := w.Templates(all[0])
	if len(templates) > 0 {
		_, err = Draft(w, templates[0])
	}
	return err
}
