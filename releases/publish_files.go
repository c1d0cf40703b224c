package releases

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/retry"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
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

// pathsIn returns a function that tells where a file of the folder dir can be read before it is committed.
func (staged stagedFiles) pathsIn(dir string) func(file string) string {
	pending := map[string]string{}
	for _, f := range staged {
		if f.pending != nil {
			pending[f.File.File] = f.pending.Name()
		}
	}
	return func(file string) string { return cmp.Or(pending[file], filepath.Join(dir, file)) }
}

// stage writes the files that the folder lacks, under temporary names.
func (to Destination) stage(ctx context.Context, draft *Draft) (stagedFiles, error) {
	if to.Dir == "" {
		return nil, nil
	}
	return parallel.Map(ctx, draft.Record.files(), func(ctx context.Context, f File) (stagedFile, error) {
		return to.stageFile(ctx, draft, f)
	})
}

func (to Destination) stageFile(ctx context.Context, draft *Draft, f File) (staged stagedFile, err error) {
	staged.File = f
	path := filepath.Join(to.Dir, f.File)
	if present, err := to.hash(ctx, path); err == nil && present.Blob == f.Blob {
		return staged, nil
	}
	if staged.pending, err = safefile.Begin(filepath.Dir(path)); err != nil {
		return staged, err
	}
	return staged, writeJoined(ctx, staged.pending, path, draft.Files[f.File], f.Blob)
}

// write stages and commits one file.
func (to Destination) write(ctx context.Context, draft *Draft, f File) error {
	staged, err := to.stageFile(ctx, draft, f)
	defer stagedFiles{staged}.discard()
	if err != nil {
		return err
	}
	return to.commit(staged)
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
