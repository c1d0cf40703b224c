package releases

import (
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/releases/internal/yum"
)

// writeIndex makes each folder of RPMs a repository: of the release alone if
// it is imported, and else of all that the folder has.
func (to Destination) writeIndex(ctx context.Context, draft *Draft) error {
	imported := draft.index != nil
	if !imported && !to.Repo || imported && len(draft.Record.RPMs()) == 0 {
		return nil
	}
	folder, err := to.readFolder()
	if err != nil {
		return err
	}
	keys := slices.Clone(draft.Record.RPMKeys())
	for _, r := range folder.records {
		keys = append(keys, r.RPMKeys()...)
	}
	for _, dir := range draft.Record.RPMDirs() {
		repo := yum.Repository{Dir: filepath.Join(to.Dir, dir), Keys: keys, Key: to.RPMKey, Metadata: draft.index[dir], Hash: to.hash}
		repo.Revoked = to.Revoked.RPMKeys
		repo.Packages = yum.PackagesIn(repo.Dir)
		if imported {
			repo.Packages = slices.Collect(maps.Keys(draft.Record.packagesIn(dir)))
		}
		if err := repo.Write(ctx); err != nil {
			return err
		}
	}
	return nil
}

// packagesIn returns the digest of each package in one of RPMDirs, by its file name.
func (r *Record) packagesIn(dir string) map[string]string {
	packages := map[string]string{}
	for _, rpm := range r.RPMs() {
		if path.Dir(rpm.File) == dir && yum.IsPackage(rpm.File) {
			packages[rpm.FileName()] = rpm.Digest
		}
	}
	return packages
}
