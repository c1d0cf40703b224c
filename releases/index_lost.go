package releases

import (
	"context"
	"errors"
	"slices"

	v1 "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/problem"
)

// lostRecord is the error about an index tag whose manifest is there, and whose record or signature is not.
type lostRecord struct {
	manifest *indexManifest
	err      error
}

func (l *lostRecord) Error() string { return l.err.Error() }
func (l *lostRecord) Unwrap() error { return l.err }

func (m *indexManifest) lost(reference string) error {
	build := "the build that first published it"
	if name := m.annotations[v1.AnnotationTitle]; name != "" {
		build = "the build of release " + name
	}
	if commit := m.annotations[v1.AnnotationRevision]; commit != "" {
		build += ", at commit " + commit
	}
	err := problem.New("the registry has lost the record behind %s, or its signature", reference).
		Hint("to put it back, run %s again; or promote or import that release again", build)
	return &lostRecord{m, err}
}

// restoreRecords puts back each lost record behind the names that is the draft's own, or one of the folder's.
func (to Destination) restoreRecords(ctx context.Context, draft *Draft, check func() error) error {
	for restored := map[string]bool{}; ; {
		err := check()
		lost, isLost := errors.AsType[*lostRecord](err)
		if !isLost || to.ReadOnly || restored[lost.manifest.digest] {
			return err
		}
		restored[lost.manifest.digest] = true
		if err := to.restoreRecord(ctx, draft, lost.manifest); err != nil {
			return err
		}
	}
}

func (to Destination) restoreRecord(ctx context.Context, draft *Draft, m *indexManifest) error {
	folder, err := to.folder()
	if err != nil {
		return err
	}
	texts := [][]byte{draft.Record.asSigned().encode(), draft.signature}
	for _, r := range folder.records {
		texts = append(texts, r.signed, r.signature)
	}
	for _, text := range texts {
		blob := oci.InMemory("", text)
		if !slices.ContainsFunc(m.artifact.Layers, func(layer images.Blob) bool { return layer.Digest == blob.Digest }) {
			continue
		}
		if err := to.Registry.PutBlob(ctx, IndexRepository, blob); err != nil {
			return err
		}
	}
	to.index.byDigest.Forget(m.digest)
	return nil
}
