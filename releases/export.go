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

// Export verifies the release, and writes it as one tar file at path.
func (r *Release) Export(ctx context.Context, trust Trust, path string) (File, error) {
	output, err := safefile.OutputAt(path, isExport)
	if err != nil {
		return File{}, err
	}
	if err := r.needRPMs(); err != nil {
		return File{}, err
	}
	draft, err := r.verifiedDraft(ctx, trust)
	if err != nil {
		return File{}, err
	}
	scratch, remove, err := safefile.Scratch()
	if err != nil {
		return File{}, err
	}
	defer remove()
	to := Destination{History: &History{Dir: scratch}, Trusted: trust.Keys}
	layout := images.Layout(filepath.Join(scratch, LayoutDir))
	// They go in the layout, because import refuses any other file that the record does not list.
	if err := pushApprovals(ctx, layout, draft.approvals); err != nil {
		return File{}, err
	}
	if err := layout.Batch(func() error { return to.pushImages(ctx, layout, draft.images(), false) }); err != nil {
		return File{}, err
	}
	if err := draft.save(filepath.Join(scratch, RecordName)); err != nil {
		return File{}, err
	}
	paths := map[string]string{}
	for _, f := range r.files() {
		if !r.fromRegistry(f.File) {
			paths[f.File] = filepath.Join(r.Dir, f.File)
		} else if err := to.write(ctx, draft, f); err != nil {
			return File{}, err
		}
	}
	metadata, err := r.signedMetadata()
	if err != nil {
		progress.Notef(ctx, "the signed yum metadata stays behind, and import will index the RPMs: %v", err)
	}
	for _, name := range metadataNames(metadata) {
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
	blob, err := pack(ctx, output, paths)
	return File{output.Path, blob}, err
}

func (r *Record) fileNames() (names []string) {
	for _, f := range r.files() {
		names = append(names, f.File)
	}
	return names
}

// Import verifies an export with no network. Only then does it push the release,
// and write its yum repository and its record in the folder out.
func Import(ctx context.Context, export string, registry *images.Store, trust Trust, out string) (*Record, error) {
	scratch, remove, err := safefile.Scratch()
	if err != nil {
		return nil, err
	}
	defer remove()
	entries, err := unpack(ctx, export, scratch)
	if err != nil {
		return nil, err
	}
	r, err := Open(ctx, filepath.Join(scratch, RecordName), Options{})
	if err != nil {
		return nil, err
	}
	r.useLayout()
	draft, err := r.verifiedDraft(ctx, trust)
	if err != nil {
		return nil, err
	}
	metadata, err := r.signedMetadata()
	if err != nil {
		return nil, problem.In(export, "%w", err).Hint(exportAgain)
	}
	covered := slices.Concat(r.fileNames(), metadataNames(metadata), []string{RecordName, RecordName + SignatureSuffix, RecordName + SigstoreSuffix})
	for _, e := range entries {
		// Of the layout, only what the record leads to, and its approvals, are ever read.
		if !slices.Contains(covered, e.File) && !strings.HasPrefix(e.File, LayoutDir+"/") {
			return nil, problem.In(export, "no signature covers %q", e.File).Hint(exportAgain)
		}
	}
	draft.index = metadata
	draft.Record = r.movedTo(registry.Address())
	return Publish(ctx, *draft, Destination{History: &History{Registry: registry, Dir: out}, Trusted: trust.Keys})
}
