package releases

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/releases/internal/yum"
	"github.com/caasrel/caasrel/releases/keys/pgp"
)

// indexToExport returns the index that lets a site serve the release signed. key may be nil.
func (r *Release) indexToExport(ctx context.Context, key *pgp.Key, pathOf func(file string) string) (yumIndex, error) {
	if !r.allRPMsSigned() {
		return nil, nil
	}
	if key != nil {
		if !r.hasRPMKey(key) {
			return nil, problem.In(r.Path, "the release does not name the RPM key %s, so a site would not trust its index", key.Fingerprint()).
				Hint("pass the key that signed its RPMs as --rpm-key")
		}
		return r.signIndex(ctx, key, pathOf)
	}
	if index, err := r.signedIndex(ctx); index != nil || err != nil {
		return index, err
	}
	index, _ := r.signedMetadata() // A repository that lists other releases too is of no use here.
	if len(index) < len(r.RPMDirs()) {
		progress.Notef(ctx, "warning: the release has no signed yum index, so a site with a signed repository will refuse the export: pass --rpm-key")
	}
	return index, nil
}

// signedMetadata returns the metadata of each of the folder's repositories where a key of the record
// signed it for just these RPMs. The error names the folders whose signed metadata does not fit.
func (r *Release) signedMetadata() (yumIndex, error) {
	found := yumIndex{}
	if r.Dir == "" {
		return found, nil
	}
	var errs []error
	for _, dir := range r.RPMDirs() {
		metadata, err := yum.ReadMetadata(filepath.Join(r.Dir, dir))
		if err == nil && !metadata.Signed() {
			continue
		}
		if err == nil {
			err = r.checkMetadata(metadata, dir)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("in %s, %w", path.Join(dir, yum.MetadataDir), err))
			continue
		}
		found[dir] = metadata
	}
	return found, errors.Join(errs...)
}
