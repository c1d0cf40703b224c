package pki

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/safefile"
)

// save writes the authorities before anything that they signed. It writes several
// hosts at once, because each file waits for the disk.
func (t *tree) save(ctx context.Context) (Result, error) {
	if err := cmp.Or(t.err, ctx.Err()); err != nil {
		return Result{}, err
	}
	r, err := t.saveGroup(ctx, t.groups[0])
	if err != nil {
		return Result{}, err
	}
	hosts, err := parallel.Requests(ctx, t.groups[1:], t.saveGroup)
	if err != nil {
		return Result{}, err
	}
	for _, host := range hosts {
		r.Written = append(r.Written, host.Written...)
		r.Kept = append(r.Kept, host.Kept...)
	}
	slices.Sort(r.Written)
	slices.Sort(r.Kept)
	return r, nil
}

// saveGroup keeps the files' order, in which a key comes before its certificate.
func (t *tree) saveGroup(_ context.Context, files []file) (Result, error) {
	r := Result{Written: []string{}, Kept: []string{}}
	changed := map[string]bool{}
	for _, f := range files {
		path := t.path(f.name)
		if safefile.Holds(path, f.data) {
			r.Kept = append(r.Kept, f.name)
		} else {
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
				return Result{}, safefile.Explain(path, err)
			}
			if err := safefile.WriteSynced(path, f.data, f.mode); err != nil {
				return Result{}, err
			}
			r.Written = append(r.Written, f.name)
			changed[filepath.Dir(path)] = true
		}
		// A copy from a backup may have opened a key to others.
		if info, err := os.Stat(path); err == nil && f.mode == secret && info.Mode().Perm() != secret {
			if err := os.Chmod(path, secret); err != nil {
				return Result{}, safefile.Explain(path, err)
			}
		}
	}
	for dir := range changed {
		if err := safefile.SyncFolder(dir); err != nil {
			return Result{}, err
		}
	}
	return r, nil
}
