package releases

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
)

// Export verifies the release and writes it as one bundle. scratch is an empty folder.
func (r *Release) Export(ctx context.Context, from Source, key *images.PublicKey, scratch, path string) (store.Blob, error) {
	if err := r.mayTravel(ctx, from, key); err != nil {
		return store.Blob{}, err
	}
	if err := r.copyImages(ctx, from.Place, layoutIn(scratch).Place, key); err != nil {
		return store.Blob{}, err
	}
	if err := safefile.Write(filepath.Join(scratch, RecordName), r.raw, 0o644); err != nil {
		return store.Blob{}, err
	}
	paths := map[string]string{RecordName + SignatureSuffix: r.Path + SignatureSuffix}
	metadata, err := r.signedMetadata(ctx)
	if err != nil {
		progress.Notef(ctx, "the signed yum metadata stays behind, and import will index the RPMs: %v", err)
	}
	for _, name := range append(metadata, r.fileNames()...) {
		paths[name] = filepath.Join(r.Dir, name)
	}
	err = fs.WalkDir(os.DirFS(scratch), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() && (name == RecordName || strings.HasPrefix(name, LayoutDir+"/")) {
			paths[name] = filepath.Join(scratch, name)
		}
		return err
	})
	if err != nil {
		return store.Blob{}, err
	}
	return pack(ctx, path, paths)
}

func (r *Record) fileNames() (names []string) {
	for _, f := range r.files() {
		names = append(names, f.File)
	}
	return names
}

// Import verifies a bundle with no network. Only then does it push the images,
// and write the repository and the record in out. scratch is an empty folder.
func Import(ctx context.Context, bundle string, to Destination, key *images.PublicKey, scratch, out string) (*Record, error) {
	dir := filepath.Join(scratch, "bundle")
	entries, err := unpack(ctx, bundle, dir)
	if err != nil {
		return nil, err
	}
	r, err := Open(filepath.Join(dir, RecordName))
	if err != nil {
		return nil, err
	}
	from := layoutIn(dir)
	if err := r.mayTravel(ctx, from, key); err != nil {
		return nil, err
	}
	metadata, err := r.signedMetadata(ctx)
	if err != nil {
		return nil, problem.In(bundle, "%w", err).Hint(exportAgain)
	}
	vouched := slices.Concat(r.fileNames(), metadata, []string{RecordName, RecordName + SignatureSuffix})
	for _, e := range entries {
		// Of the layout, only what the record leads to is ever read.
		if !slices.Contains(vouched, e.File) && !strings.HasPrefix(e.File, LayoutDir+"/") {
			return nil, problem.In(bundle, "no signature covers %q", e.File).Hint(exportAgain)
		}
	}
	if err := PrepareDir(out); err != nil {
		return nil, err
	}
	if err := r.copyImages(ctx, from.Place, to.Place, key); err != nil {
		return nil, err
	}
	if err := r.installRepository(ctx, metadata, out); err != nil {
		return nil, err
	}
	return r.saveFor(to.Address, filepath.Join(out, RecordName))
}
