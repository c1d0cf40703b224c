package rpmbuild

import (
	"cmp"
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/internal/sbom"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmfile"
)

// MaxScreened is the size up to which a file is screened.
const MaxScreened = 4 << 20

// Packaged is a regular file of a package.
type Packaged struct {
	sbom.File
	Flagged bool `json:",omitempty"`
}

// inventory notes what later stages need to know of a package's files, while
// those still exist.
func (b *build) inventory(ctx context.Context, pkg rpmfile.Package) ([]Packaged, error) {
	files := make([]Packaged, 0, len(pkg.Contents))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, f := range pkg.Contents {
		if f.Content.Digest == "" {
			continue
		}
		files = append(files, Packaged{File: sbom.File{Path: f.Path, Blob: f.Content.Blob}})
		entry := &files[len(files)-1]
		group.Go(func() (err error) {
			if entry.Facts, err = sbom.Inspect(b.cache, f.Content); err != nil || b.Screen == nil || f.Size > MaxScreened {
				return cmp.Or(err, context.Cause(ctx))
			}
			data, err := f.Content.Bytes()
			if entry.Flagged = err == nil && b.Screen(data); entry.Flagged {
				_, err = b.cache.PutBytes(data)
			}
			return err
		})
	}
	return files, group.Wait()
}
