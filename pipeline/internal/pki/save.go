package pki

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/internal/safefile"
)

// save names the files in their order: an authority before all that it signed, and a key before its certificate.
func (t *tree) save(ctx context.Context) (Result, error) {
	if err := cmp.Or(t.err, ctx.Err()); err != nil {
		return Result{}, err
	}
	r := Result{Written: []string{}, Kept: []string{}, NewKeys: t.made}
	for _, files := range t.groups {
		if err := t.saveBatch(ctx, files, &r); err != nil {
			return Result{}, err
		}
	}
	slices.Sort(r.Written)
	slices.Sort(r.Kept)
	return r, nil
}

// saveBatch returns once the files are on the disk, and adds their names to r.
func (t *tree) saveBatch(ctx context.Context, files []file, r *Result) error {
	if err := t.prepareFolders(files); err != nil {
		return err
	}
	var batch safefile.Batch
	defer batch.Close()
	for _, f := range files {
		if err := ctx.Err(); err != nil {
			return err
		}
		path := t.path(f.name)
		if !safefile.Holds(path, f.data) {
			if err := batch.Add(path, f.data, f.mode); err != nil {
				return err
			}
			r.Written = append(r.Written, f.name)
			continue
		}
		r.Kept = append(r.Kept, f.name)
		// A copy from a backup may have opened a key to others.
		if info, err := os.Stat(path); err == nil && f.mode == secret && info.Mode().Perm() != secret {
			if err := os.Chmod(path, secret); err != nil {
				return safefile.Explain(path, err)
			}
		}
	}
	return batch.Commit()
}

// prepareFolders makes the files' folders, and clears what a killed run left in them.
func (t *tree) prepareFolders(files []file) error {
	seen := map[string]bool{}
	for _, f := range files {
		dir := filepath.Dir(t.path(f.name))
		if seen[dir] {
			continue
		}
		seen[dir] = true
		safefile.Sweep(dir)
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return safefile.Explain(dir, err)
		}
	}
	return nil
}
