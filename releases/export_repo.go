package releases

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"

	"github.com/caasrel/caasrel/releases/internal/yum"
)

// signedMetadata returns the yum metadata of each folder where a key of the record
// signed it for just these RPMs. The error names the folders whose signed metadata does not fit.
func (r *Release) signedMetadata() (map[string]yum.Metadata, error) {
	found := map[string]yum.Metadata{}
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

func (r *Release) checkMetadata(metadata yum.Metadata, dir string) error {
	if !yum.Keys(r.RPMKeys()).Signed(metadata) {
		return fmt.Errorf("%s is not signed by the release's RPM key", yum.IndexName)
	}
	listed, err := metadata.Packages()
	if err == nil && !maps.Equal(listed, r.packagesIn(dir)) {
		return fmt.Errorf("%s is for other RPMs than this release's", yum.IndexName)
	}
	return err
}

// metadataNames returns the files' paths from the output folder.
func metadataNames(byDir map[string]yum.Metadata) (names []string) {
	for dir, metadata := range byDir {
		for name := range metadata {
			names = append(names, path.Join(dir, yum.MetadataDir, name))
		}
	}
	return names
}
