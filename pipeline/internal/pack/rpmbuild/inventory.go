package rpmbuild

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmfile"
	"github.com/caasrel/caasrel/releases/sbom"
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
	inspector := &sbom.Inspector{Cache: b.cache, Scratch: b.scripts}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, f := range contents {
		if f.Content.Digest == "" {
			continue
		}
		files = append(files, sbom.File{Path: f.Path, Blob: f.Content.Blob})
		entry := &files[len(files)-1]
		group.Go(func() (err error) {
			entry.Facts, err = inspector.Packed(ctx, f.Content)
			return cmp.Or(err, context.Cause(ctx))
		})
	}
	return files, group.Wait()
}

// Files returns the package's regular files that wanted accepts, or all if it is nil.
func (b Built) Files(cache *store.Store, wanted func(sbom.File) bool) ([]sbom.File, error) {
	kept, _ := cache.Get(b.Inventory.Digest)
	files, read, err := readInventory(kept, wanted)
	// A damaged list would be signed as the package's content.
	if err != nil || read != b.Inventory {
		cache.Evict(b.Inventory.Digest)
		return nil, problem.New("the cache entry %s was damaged, and has been dropped", b.Inventory.Digest).Hint("run the command again")
	}
	return files, nil
}

// readInventory also returns the digest of what it read.
func readInventory(kept store.File, wanted func(sbom.File) bool) (files []sbom.File, read store.Blob, err error) {
	content, err := kept.Open()
	if err != nil {
		return nil, read, err
	}
	defer content.Close()
	if wanted == nil {
		const leastPerFile = 160 // Bytes, for a file with both digests and a short name.
		files = make([]sbom.File, 0, kept.Size/leastPerFile)
	}
	digester := store.NewDigester()
	decoder := json.NewDecoder(io.TeeReader(content, digester))
	for decoder.More() {
		var batch []sbom.File
		if err := decoder.Decode(&batch); err != nil {
			return nil, read, err
		}
		for _, f := range batch {
			if wanted == nil || wanted(f) {
				files = append(files, f)
			}
		}
	}
	return files, digester.Blob(), nil
}
