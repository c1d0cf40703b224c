package releases

import (
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/releases/internal/yum"
)

// addYumIndex gives a new release its index. That of an earlier run is signed only once.
func (to Destination) addYumIndex(ctx context.Context, draft *Draft, staged stagedFiles) (err error) {
	record := draft.Record
	if draft.yumIndex != nil || record.DryRun || !record.allRPMsSigned() {
		return nil
	}
	draft.yumIndex = record.indexInFolder(to.Dir)
	if draft.yumIndex == nil && to.RPMKey != nil && record.hasRPMKey(to.RPMKey) {
		draft.yumIndex, err = record.signIndex(ctx, to.RPMKey, staged.pathsIn(to.Dir))
	}
	return err
}

// planRepos makes each folder of RPMs a repository: of the release alone if
// it is imported, and else of all that the folder has.
func (to Destination) planRepos(ctx context.Context, draft *Draft, staged stagedFiles) (plans []*yum.Plan, err error) {
	record := draft.Record
	if !draft.imported && !to.Repo || draft.imported && len(record.RPMs()) == 0 {
		return nil, nil
	}
	folder, err := to.readFolder()
	if err != nil {
		return nil, err
	}
	// The images of an export are of use without a repository.
	if draft.imported && !record.allRPMsSigned() && !to.NoSign && len(folder.listed) == 0 {
		progress.Notef(ctx, "warning: the release has unsigned RPMs, so %s gets no yum repository: `import --no-sign` writes one of which hosts check nothing", to.Dir)
		return nil, nil
	}
	keys := slices.Clone(record.RPMKeys())
	fixes := fixesByDigest{}
	for _, r := range folder.records {
		fixes.add(r.Record)
		for _, key := range r.RPMKeys() {
			if !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	for _, dir := range record.RPMDirs() {
		repo := yum.Repository{
			Dir: filepath.Join(to.Dir, dir), Packages: record.yumFiles(dir, staged.pathsIn(to.Dir)),
			Keys: keys, Revoked: to.Revoked.RPMKeys, Key: to.RPMKey,
			NoSign: to.NoSign || to.Scratch, Scratch: to.Scratch,
		}
		if draft.imported {
			repo.Signed = draft.yumIndex[dir]
		} else {
			others, err := to.otherPackages(ctx, record, dir, fixes)
			if err != nil {
				return nil, err
			}
			repo.Packages = append(repo.Packages, others...)
		}
		plan, err := repo.Plan(ctx)
		if err != nil {
			return nil, err
		}
		plans = append(plans, plan)
	}
	return plans, nil
}

// otherPackages returns the packages in one of RPMDirs that are not the release's.
func (to Destination) otherPackages(ctx context.Context, record *Record, dir string, fixes fixesByDigest) ([]yum.File, error) {
	own := record.packagesIn(dir)
	names := slices.DeleteFunc(yum.PackagesIn(filepath.Join(to.Dir, dir)), func(name string) bool { return own[name] != "" })
	return parallel.Map(ctx, names, func(ctx context.Context, name string) (yum.File, error) {
		at := filepath.Join(to.Dir, dir, name)
		content, err := to.hash(ctx, at)
		return yum.File{Name: name, Path: at, Blob: content.Blob, Optional: true, Fixes: fixes[content.Digest]}, err
	})
}

// writeRepos keeps the release's index, and writes the planned repositories.
func (to Destination) writeRepos(ctx context.Context, draft *Draft, plans []*yum.Plan) error {
	if len(draft.yumIndex) > 0 {
		if err := safefile.Write(draft.Record.yumIndexPath(to.Dir), draft.yumIndex.encode(), 0o644); err != nil {
			return err
		}
	}
	for _, plan := range plans {
		if err := plan.Write(ctx); err != nil {
			return err
		}
	}
	return nil
}

// yumFiles returns the packages in one of RPMDirs, each once.
func (r *Record) yumFiles(dir string, pathOf func(file string) string) []yum.File {
	files := map[string]yum.File{}
	for _, c := range r.Components {
		for _, rpm := range c.RPMs {
			if path.Dir(rpm.File) == dir && yum.IsPackage(rpm.File) {
				files[rpm.File] = yum.File{Name: rpm.FileName(), Path: pathOf(rpm.File), Blob: rpm.Blob, Fixes: c.fixesOf(rpm)}
			}
		}
	}
	return slices.Collect(maps.Values(files))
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
