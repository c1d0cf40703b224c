package releases

import (
	"bytes"
	"context"
	"os"
	"path"
	"path/filepath"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/internal/yum"
)

// enterFolder checks the record's names against the folder, and holds the folder's lock.
func (to Destination) enterFolder(ctx context.Context, record *Record) (unlock func(), err error) {
	if to.Dir == "" {
		return func() {}, nil
	}
	if _, err := os.Stat(to.Dir); err != nil {
		if err := to.checkFolder(ctx, record); err != nil {
			return nil, err
		}
	}
	if err := ignoreOwnFolder(to.Dir); err != nil {
		return nil, err
	}
	sweep(to.Dir)
	unlock, err = to.Holder.Lock(ctx, to.Dir, func() { progress.Notef(ctx, "waiting for another caasrel that writes to %s", to.Dir) })
	if err != nil {
		return nil, err
	}
	if err := to.checkFolder(ctx, record); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// checkFolder reads the folder anew, since another job may have written to it.
func (to Destination) checkFolder(ctx context.Context, record *Record) error {
	folder, err := to.readFolder()
	if err != nil {
		return err
	}
	conflicts := folder.conflicts(ctx, record)
	for _, r := range folder.records {
		if to.Named && r.Path == to.namedPath(record) && r.ArtifactsDigest() != record.ArtifactsDigest() {
			conflicts = append(conflicts, name{kind: releaseName, title: record.Name}.listedIn(r.Path))
		}
	}
	return conflicts.orNil()
}

// fill writes the output folder, and its record last. Wherever it is killed, the next run can finish it.
func (to Destination) fill(ctx context.Context, draft *Draft, staged stagedFiles, repos []*yum.Plan) error {
	// This comes first, because its ledger marks the folder as one that caasrel has begun to write.
	if err := to.outputFolder().writeRendered(draft); err != nil {
		return err
	}
	if draft.Record.Registry == "" && len(draft.Record.Images()) > 0 {
		layout := images.CachedLayout(filepath.Join(to.Dir, LayoutDir), to.Cache)
		err := layout.Batch(func() error {
			if err := to.pushImages(ctx, layout, draft.images(), true); err != nil {
				return err
			}
			return draft.signManifestIn(ctx, layout, to.Key)
		})
		if err != nil {
			return err
		}
	}
	for _, f := range staged {
		if err := to.commit(f); err != nil {
			return err
		}
	}
	// The index takes the RPMs' names, so the record that lets the next build reuse them must be there before it.
	if (to.Repo || draft.imported) && !to.Scratch {
		digest := store.Hex(store.Digest(draft.Record.encode()))
		if err := draft.save(filepath.Join(to.Dir, historyDir, digest[:16]+".json")); err != nil {
			return err
		}
	}
	if err := to.writeRepos(ctx, draft, repos); err != nil {
		return err
	}
	if to.Key != nil {
		if err := to.writeKey(); err != nil {
			return err
		}
	}
	if err := saveApprovals(to.Dir, draft.approvals...); err != nil {
		return err
	}
	if err := to.saveRecords(draft); err != nil {
		return err
	}
	removeLeftovers(ctx, to.Dir, draft.Record)
	return nil
}

func (to Destination) saveRecords(draft *Draft) error {
	var paths []string
	if named := to.namedPath(draft.Record); named != "" {
		// The first record stays, unless it is unsigned. Its artifacts are the same.
		first, err := openFile(named)
		gainsBundle := err == nil && draft.sigstoreBundle != nil && bytes.Equal(first.raw, draft.Record.encode()) && bytes.Equal(first.signature, draft.signature)
		if err != nil || first.signature == nil && draft.signature != nil || gainsBundle {
			paths = append(paths, named)
		}
	}
	for _, path := range append(paths, filepath.Join(to.Dir, RecordName)) {
		if err := draft.save(path); err != nil {
			return err
		}
	}
	return nil
}

// sweep clears what a killed run left in an output folder.
func sweep(dir string) {
	folders := []string{".", RPMDir, SourceRPMDir, historyDir, yumIndexDir, LayoutDir, LayoutDir + "/blobs/sha256"}
	inRPMDir, _ := os.ReadDir(filepath.Join(dir, RPMDir))
	for _, e := range inRPMDir {
		if e.IsDir() {
			folders = append(folders, path.Join(RPMDir, e.Name()), path.Join(RPMDir, e.Name(), yum.MetadataDir), path.Join(SourceRPMDir, e.Name()))
		}
	}
	for _, below := range folders {
		safefile.Sweep(filepath.Join(dir, below))
	}
}
