package releases

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/oci"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/retry"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/internal/yum"
)

// stagedFile is a file of the output folder that does not have its name yet.
type stagedFile struct {
	File
	pending *safefile.Pending
}

type stagedFiles []stagedFile

func (staged stagedFiles) discard() {
	for _, f := range staged {
		if f.pending != nil {
			f.pending.Discard()
		}
	}
}

func (to Destination) hash(ctx context.Context, path string) (store.File, error) {
	if to.Cache == nil {
		return store.HashOnce(ctx, path)
	}
	return to.Cache.Hash(ctx, path)
}

// stage writes the files that the folder lacks, under temporary names.
func (to Destination) stage(ctx context.Context, draft *Draft) (stagedFiles, error) {
	if to.Dir == "" {
		return nil, nil
	}
	if err := prepareDir(to.Dir); err != nil {
		return nil, err
	}
	return parallel.Map(ctx, draft.Record.files(), func(ctx context.Context, f File) (stagedFile, error) {
		staged := stagedFile{File: f}
		path := filepath.Join(to.Dir, f.File)
		if present, err := to.hash(ctx, path); err == nil && present.Blob == f.Blob {
			return staged, nil
		}
		var err error
		if staged.pending, err = safefile.Begin(filepath.Dir(path)); err != nil {
			return staged, err
		}
		return staged, writeJoined(ctx, staged.pending, path, draft.Files[f.File], f.Blob)
	})
}

// writeJoined writes the file that blobs make, and fails unless it is the wanted one.
func writeJoined(ctx context.Context, file *safefile.Pending, path string, blobs []images.Blob, want store.Blob) error {
	err := retry.Do(ctx, "read "+filepath.Base(path), func() error {
		if err := file.Truncate(0); err != nil {
			return safefile.Explain(path, err)
		}
		content := oci.Join(ctx, blobs)
		defer content.Close()
		err := store.CopyVerified(io.NewOffsetWriter(file, 0), content, want)
		if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == file.Name() {
			return safefile.Explain(path, err)
		}
		if errors.Is(err, store.ErrMismatch) {
			return problem.New("%w", err)
		}
		return err
	})
	if !errors.Is(err, store.ErrMismatch) {
		return err
	}
	for _, blob := range blobs {
		if err := blob.Check(ctx); err != nil {
			return err
		}
	}
	return problem.In(path, "%w", err).Hint(fetchAgain)
}

// fill writes all of the output folder but its record.
func (to Destination) fill(ctx context.Context, draft *Draft, staged stagedFiles) error {
	if draft.Record.Registry == "" {
		layout := images.Layout(filepath.Join(to.Dir, LayoutDir), to.Cache)
		if err := to.push(ctx, layout, nil, draft.images(), true); err != nil {
			return err
		}
	}
	for _, f := range staged {
		if err := to.commit(f); err != nil {
			return err
		}
	}
	if err := to.writeIndex(ctx, draft); err != nil {
		return err
	}
	if to.Key != nil {
		if err := safefile.Write(filepath.Join(to.Dir, PublicKeyName), to.Key.PEM, 0o644); err != nil {
			return err
		}
	}
	return writeRendered(to.Dir, draft)
}

func (to Destination) commit(f stagedFile) error {
	if f.pending == nil {
		return nil
	}
	path := filepath.Join(to.Dir, f.File.File)
	if err := f.pending.Commit(path, 0o644); err != nil {
		return err
	}
	if to.Cache == nil {
		return nil
	}
	_, err := to.Cache.Written(path, f.Blob)
	return err
}

func (to Destination) writeIndex(ctx context.Context, draft *Draft) error {
	if draft.index != nil {
		return installIndex(ctx, draft, to.Dir)
	}
	if !to.Repo {
		return nil
	}
	return yum.Index(ctx, filepath.Join(to.Dir, RPMDir), to.hash, to.RPMKey)
}

// writeRendered writes templates' output, and removes what the same components no longer render.
func writeRendered(out string, draft *Draft) error {
	for name, data := range draft.Rendered {
		if err := safefile.Write(filepath.Join(out, name), data, 0o644); err != nil {
			return err
		}
	}
	for _, c := range draft.Record.Components {
		if len(c.Inputs) == 0 {
			continue // It is here only for an image that another embeds.
		}
		_ = fs.WalkDir(os.DirFS(out), RenderedDir+"/"+c.Name, func(name string, d fs.DirEntry, err error) error {
			if _, current := draft.Rendered[name]; err == nil && !d.IsDir() && !current {
				_ = os.Remove(filepath.Join(out, name))
			}
			return nil
		})
	}
	return nil
}

// prepareDir makes an output folder that git ignores, or clears what a killed
// run left in one.
func prepareDir(dir string) error {
	entries, _ := os.ReadDir(dir)
	if !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !safefile.IsTemp(e.Name()) }) {
		return safefile.Write(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o644)
	}
	for _, below := range []string{".", RPMDir, metadataDir, LayoutDir, LayoutDir + "/blobs/sha256"} {
		safefile.Sweep(filepath.Join(dir, below))
	}
	return nil
}
