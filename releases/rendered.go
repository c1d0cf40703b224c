package releases

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/caasrel/caasrel/internal/safefile"
)

// WriteRendered writes templates' output, named by its path from the output
// folder, and removes what the same components no longer render.
func WriteRendered(out string, files map[string][]byte, components []string) error {
	for name, data := range files {
		if err := safefile.Write(filepath.Join(out, name), data, 0o644); err != nil {
			return err
		}
	}
	for _, component := range components {
		_ = fs.WalkDir(os.DirFS(out), RenderedDir+"/"+component, func(name string, d fs.DirEntry, err error) error {
			if _, current := files[name]; err == nil && !d.IsDir() && !current {
				_ = os.Remove(filepath.Join(out, name))
			}
			return nil
		})
	}
	return nil
}
