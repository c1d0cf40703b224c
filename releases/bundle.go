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
)

// Export verifies the release, and writes it as one bundle at path.
func (r *Release) Export(ctx context.Context, key *images.PublicKey, path string) (File, error) {
	scratch, remove, err := safefile.Scratch()
	if err != nil {
		return File{}, err
	}
	defer remove()
	layout := images.Layout(filepath.Join(scratch, LayoutDir), nil)
	draft, err := r.verifiedDraft(ctx, layout, key)
	if err != nil {
		return File{}, err
	}
	if err := Publish(ctx, draft, Destination{Registry: layout, trusted: key}); err != nil {
		return File{}, err
	}
	if err := safefile.Write(filepath.Join(scratch, RecordName), r.raw, 0o644); err != nil {
		return File{}, err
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
		if err == nil && d.Type().IsRegular() {
			paths[name] = filepath.Join(scratch, name)
		}
		return err
	})
	if err != nil {
		return File{}, err
	}
	blob, err := pack(ctx, path, paths)
	return File{path, blob}, err
}

func (r *Record) fileNames() (names []string) {
	for _, f := range r.files() {
		names = append(names, f.File)
	}
	return names
}

// Import verifies a bundle with no network. Only then does it push the release,
// and write its yum repository and its record in the folder out.
func Import(ctx context.Context, bundle string, registry *images.Place, key *images.PublicKey, out string) (*Record, error) {
	scratch, remove, err := safefile.Scratch()
	if err != nil {
		return nil, err
	}
	defer remove()
	entries, err := unpack(ctx, bundle, scratch)
	if err != nil {
		return nil, err
	}
	r, err := Open(ctx, filepath.Join(scratch, RecordName), Options{})
	if err != nil {
		return nil, err
	}
	r.useLayout()
	draft, err := r.verifiedDraft(ctx, registry, key)
	if err != nil {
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
	if draft.index, err = r.indexFiles(ctx, metadata); err != nil {
		return nil, err
	}
	return draft.Record, Publish(ctx, draft, Destination{Registry: registry, Dir: out, trusted: key})
}
