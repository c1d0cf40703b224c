package releases

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/internal/textfile"
)

// Each approval has a tag or a file of its own, named by its content. So no tag
// ever moves, and approvers who sign at once cannot lose each other's work.
const (
	// approvalsDir is a folder beside the record.
	approvalsDir    = "approvals"
	maxApprovalSize = 64 << 10
)

func approvalPrefix(record string) string { return "approval_" + store.Hex(record) + "_" }

func (a approval) name() string {
	return approvalPrefix(a.Record) + store.Hex(store.Digest(a.encode()))[:16]
}

func (a approval) pathIn(dir string) string {
	return filepath.Join(dir, approvalsDir, a.name()+".json")
}

func (r *Release) recordDir() string { return filepath.Dir(r.Path) }

func saveApprovals(dir string, approvals ...approval) error {
	for _, a := range approvals {
		if err := safefile.WriteSynced(a.pathIn(dir), a.encode(), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func (a approval) artifact() (*images.Artifact, error) {
	return oci.NewArtifact([]images.Blob{oci.InMemory("", a.encode())}, nil)
}

func (a approval) push(ctx context.Context, store *images.Store, signer images.Signer) error {
	artifact, err := a.artifact()
	if err != nil {
		return err
	}
	isThere := func() bool {
		current, _, _ := store.Peek(ctx, IndexRepository, a.name()) // The push reports a failure.
		return current != nil && len(current.Layers) == 1 && current.Layers[0].Digest == artifact.Layers[0].Digest
	}
	// With a key, one whose manifest is unsigned gains a signature.
	if signer.Key == nil && isThere() {
		return nil
	}
	if err := store.PutArtifact(ctx, IndexRepository, artifact, signer); err != nil {
		return err
	}
	// Another job may be copying the same approval.
	if err := store.Tag(ctx, IndexRepository, a.name(), artifact); err != nil && !isThere() {
		return err
	}
	return nil
}

func pushApprovals(ctx context.Context, to *images.Store, draft *Draft) error {
	for _, a := range draft.approvals {
		if err := a.push(ctx, to, images.Signer{From: draft.from}); err != nil {
			return err
		}
	}
	return nil
}

// signInLayout leaves the signature of the manifest of an approval or a notice beside a folder's images, for a promotion to copy.
func (r *Release) signInLayout(ctx context.Context, manifest func() (*images.Artifact, error), key *images.Key) error {
	artifact, err := manifest()
	if err != nil || !images.IsLayout(filepath.Join(r.Dir, LayoutDir)) {
		return err
	}
	return r.store.SignArtifact(ctx, IndexRepository, artifact, images.Signer{Key: key})
}

// approvals returns the valid approvals in the release's folders and its store,
// in a fixed order. With an error, it returns those that it could read.
func (r *Release) approvals(ctx context.Context) ([]approval, error) {
	if r.readApprovals != nil {
		return r.readApprovals, nil
	}
	record := store.Digest(r.signed)
	documents := map[string][]byte{}
	err := errors.Join(r.readApprovalFiles(record, documents), r.readApprovalTags(ctx, record, documents))
	byName := map[string]approval{}
	for _, where := range slices.Sorted(maps.Keys(documents)) {
		a, err := decodeApproval(documents[where], record)
		if err != nil {
			progress.Notef(ctx, "warning: %s does not count: %v", where, err)
			continue
		}
		byName[a.name()] = a
	}
	found := []approval{}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		found = append(found, byName[name])
	}
	if err != nil {
		return found, fmt.Errorf("the release's approvals cannot be read: %w", err)
	}
	r.readApprovals = found
	return found, nil
}

// approvalDirs returns the folders to search. A record in releases/ and its copy in dist/ share their approvals.
func (r *Release) approvalDirs() (dirs []string) {
	if !r.inRegistry {
		dirs = append(dirs, r.recordDir())
	}
	if r.Dir != "" {
		dirs = append(dirs, filepath.Clean(r.Dir))
	}
	if named := namedDirBeside(r.Dir); named != "" {
		dirs = append(dirs, named)
	}
	return dirs
}

// namedDirBeside returns the folder releases beside a folder dist, and "" for any other.
func namedDirBeside(dir string) string {
	if abs, err := filepath.Abs(dir); err != nil || dir == "" || filepath.Base(abs) != "dist" {
		return ""
	}
	return filepath.Join(dir, "..", "releases")
}

func (r *Release) readApprovalFiles(record string, documents map[string][]byte) error {
	for _, dir := range r.approvalDirs() {
		entries, err := os.ReadDir(filepath.Join(dir, approvalsDir))
		if errors.Is(err, os.ErrPermission) {
			return err
		}
		for _, e := range entries {
			if !strings.HasPrefix(e.Name(), approvalPrefix(record)) || safefile.IsTemp(e.Name()) {
				continue
			}
			path := filepath.Join(dir, approvalsDir, e.Name())
			data, err := textfile.ReadRaw(path)
			if err != nil {
				return err
			}
			documents[path] = []byte(textfile.Clean(data))
		}
	}
	return nil
}

func (r *Release) readApprovalTags(ctx context.Context, record string, documents map[string][]byte) error {
	tags, err := indexTags(ctx, r.store)
	if err != nil {
		return err
	}
	for _, tag := range tags {
		if !strings.HasPrefix(tag, approvalPrefix(record)) {
			continue
		}
		artifact, _, err := r.store.Peek(ctx, IndexRepository, tag)
		if errors.Is(err, images.ErrWithheld) {
			progress.Notef(ctx, "warning: an approval does not count until it is given again: %v", err)
			continue
		}
		if err != nil {
			return err
		}
		var data []byte
		if artifact != nil && len(artifact.Layers) == 1 && artifact.Layers[0].Size <= maxApprovalSize {
			data, err = artifact.Layers[0].Bytes(ctx)
		}
		if err != nil && !errors.Is(err, images.ErrMissing) && !errors.Is(err, oci.ErrDamaged) {
			return err
		}
		documents[r.store.Reference(IndexRepository, tag)] = data
	}
	return nil
}

// approvalsToCopy returns the approvals of keys that are not revoked. It only warns if the
// login may not list tags, or if the registry fails and the copy needs nothing else from it.
func (r *Release) approvalsToCopy(ctx context.Context, revoked Revoked) ([]approval, error) {
	found, err := r.approvals(ctx)
	needsStore := r.inRegistry || len(r.Images()) > 0
	if err != nil && needsStore && !errors.Is(err, images.ErrDenied) {
		return nil, err
	}
	if err != nil {
		progress.Notef(ctx, "warning: approvals may stay behind, since %v", err)
	}
	return slices.DeleteFunc(slices.Clone(found), func(a approval) bool { return slices.ContainsFunc(revoked.Keys, a.by) }), nil
}

// warnOfOtherRecord warns if the registry already has another record under the release's name.
// That record stays, and these approvals do not cover it.
func (d *Draft) warnOfOtherRecord(ctx context.Context, earlier []*Release) {
	for _, r := range earlier {
		if len(d.approvals) > 0 && r.inRegistry && store.Digest(r.signed) != d.approvals[0].Record {
			progress.Notef(ctx, "warning: %s%s:%s keeps its first record, which these approvals do not cover: approve that one too", Scheme, r.Registry, r.Name)
		}
	}
}
