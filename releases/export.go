package releases

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/releases/internal/yum"
	"github.com/caasrel/caasrel/releases/keys/pgp"
)

// Export verifies the release, and writes it as one tar file at path.
// rpmKey, if set, signs the yum index in it, for a release that has none.
func (r *Release) Export(ctx context.Context, trust Trust, path string, rpmKey *pgp.Key) (File, error) {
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
	if err := pushApprovals(ctx, layout, draft); err != nil {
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
	index, err := r.indexToExport(ctx, rpmKey, func(file string) string { return cmp.Or(paths[file], filepath.Join(scratch, file)) })
	if err != nil {
		return File{}, err
	}
	draft.yumIndex = index
	if err := draft.signManifestIn(ctx, layout, nil); err != nil {
		return File{}, err
	}
	for name, data := range index.files() {
		if err := safefile.Write(filepath.Join(scratch, name), data, 0o644); err != nil {
			return File{}, err
		}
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
// and write its yum repository and its record in the folder out. noSign allows a repository of unsigned RPMs.
func Import(ctx context.Context, export string, registry *images.Store, trust Trust, out string, noSign bool) (*Record, error) {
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
	covered := slices.Concat(r.fileNames(), slices.Collect(maps.Keys(metadata.files())), []string{RecordName, RecordName + SignatureSuffix, RecordName + SigstoreSuffix})
	for _, e := range entries {
		// Of the layout, only what the record leads to, and its approvals, are ever read.
		if !slices.Contains(covered, e.File) && !strings.HasPrefix(e.File, LayoutDir+"/") {
			return nil, problem.In(export, "no signature covers %q", e.File).Hint(exportAgain)
		}
	}
	draft.yumIndex = metadata
	draft.imported = true
	draft.Record = r.movedTo(registry.Address())
	history := &History{Registry: registry, Dir: out}
	trusted := trust.validKeys()
	record, err := Publish(ctx, *draft, Destination{History: history, Trusted: trusted, NoSign: noSign, JudgeUpgrade: history.warnOfUpgrade(trusted)})
	if errors.Is(err, yum.ErrIndexNeedsKey) {
		return nil, problem.In(export, "has no signed yum index, and the hosts of the repository in %s need one", out).
			Hint("run `caasrel export --rpm-key` with the release's key, or pass another folder as --out")
	}
	return record, err
}
