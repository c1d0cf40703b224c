package rpmbuild

import (
	"cmp"
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/internal/sbom"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmfile"
)

// inventory notes what an SBOM says of a package's files, while those still exist.
func (b *build) inventory(ctx context.Context, pkg rpmfile.Package) ([]sbom.File, error) {
	files := make([]sbom.File, 0, len(pkg.Contents))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, f := range pkg.Contents {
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
