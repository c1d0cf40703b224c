package releases

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/releases/internal/yum"
)

// verifyRepos checks the yum repository in each folder of the release's RPMs.
func (r *Release) verifyRepos(ctx context.Context, trust Trust) (faults Faults) {
	// A dry run may replace RPMs that an index lists.
	if r.DryRun {
		return nil
	}
	audit := yum.Audit{Trusted: slices.Clone(r.RPMKeys())}
	for _, other := range r.neighbours() {
		audit.Named = append(audit.Named, other.RPMKeys()...)
		if other.checkSignature(trust.Keys...) == nil && trust.Revoked.checkRecord(other) == nil {
			audit.Trusted = append(audit.Trusted, other.RPMKeys()...)
		}
	}
	for _, dir := range r.RPMDirs() {
		audit.Dir = filepath.Join(r.Dir, dir)
		audit.Packages = r.yumPackages(dir)
		for _, f := range audit.Run(ctx) {
			faults.add(path.Join(dir, f.File), f.Err)
		}
	}
	return faults
}

// neighbours returns the records that may have put keys in the release's folder. It skips those that cannot be read.
func (r *Release) neighbours() (found []*Release) {
	paths := []string{filepath.Join(r.Dir, RecordName)}
	for _, dir := range []string{filepath.Join(r.Dir, historyDir), filepath.Join(r.Dir, "..", "releases")} {
		names, _ := fs.Glob(os.DirFS(dir), "*.json")
		for _, name := range names {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	for _, file := range paths {
		if other, err := openFile(file); err == nil {
			found = append(found, other)
		}
	}
	return found
}
