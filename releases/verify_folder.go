package releases

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/caasrel/caasrel/internal/problem"
)

// verifyFolder checks what a folder holds besides the release's own files. A
// later release may have replaced that, so only the folder's last one is compared.
func (r *Release) verifyFolder(ctx context.Context) (faults Faults) {
	last, err := openFile(filepath.Join(r.Dir, RecordName))
	if err != nil || !bytes.Equal(last.signed, r.signed) {
		return nil
	}
	for _, c := range r.Components {
		faults = append(faults, r.verifyRendered(ctx, c)...)
	}
	return faults
}

// verifyRendered passes a component with no folder of rendered files, as pull and import leave it.
func (r *Release) verifyRendered(ctx context.Context, c Component) (faults Faults) {
	if _, err := os.Stat(filepath.Join(r.Dir, RenderedDir, c.Name)); err != nil || len(c.Builds) == 0 {
		return nil
	}
	listed := map[string]bool{}
	for _, f := range c.Rendered {
		listed[f.File] = true
		faults.add(f.File, r.checkFile(ctx, f))
	}
	_ = fs.WalkDir(os.DirFS(r.Dir), path.Join(RenderedDir, c.Name), func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && !listed[name] {
			faults.add(name, problem.New("the record does not list it").Hint("remove it, or %s", fetchAgain))
		}
		return nil
	})
	return faults
}
