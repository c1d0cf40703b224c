package rpmbuild

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/sbom"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmfile"
)

// inventory keeps what an SBOM says of a package's files, while those still exist.
// It is a blob of its own, since few runs need it and it may be long.
func (b *build) inventory(ctx context.Context, pkg rpmfile.Package) (store.Blob, error) {
	kept, err := b.cache.Put(func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		for batch := range slices.Chunk(pkg.Contents, 1024) {
			files, err := b.inspect(ctx, batch)
			if err != nil {
				return err
			}
			if err := encoder.Encode(files); err != nil {
				return err
			}
		}
		return nil
	})
	return kept.Blob, err
}

func (b *build) inspect(ctx context.Context, contents []*rpmfile.File) ([]sbom.File, error) {
	files := make([]sbom.File, 0, len(contents))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, f := range contents {
		if f.Content.Digest == "" {
			continue
		}
		files = append(files, sbom.File{Path: f.Path, Blob: f.Content.Blob})
		entry := &files[len(files)-1]
		group.Go(func() (err error) {
			entry.Facts, err = sbom.Inspect(b.cache, f.Content)
			return cmp.Or(err, context.Cause(ctx))
		})
	}
	return files, group.Wait()
}

// Files returns the package's regular files.
func (b Built) Files(cache *store.Store) ([]sbom.File, error) {
	kept, _ := cache.Get(b.Inventory.Digest)
	// A damaged list would be signed as the package's content.
	data, err := kept.Bytes()
	if err != nil || store.Digest(data) != b.Inventory.Digest {
		cache.Evict(b.Inventory.Digest)
		return nil, problem.New("the cache entry %s was damaged, and has been dropped", b.Inventory.Digest).Hint("run the command again")
	}
	files := make([]sbom.File, 0, bytes.Count(data, []byte(`"Path":`)))
	for line := range bytes.Lines(data) {
		var batch []sbom.File
		if err := json.Unmarshal(line, &batch); err != nil {
			return nil, err
		}
		files = append(files, batch...)
	}
	return files, nil
}
