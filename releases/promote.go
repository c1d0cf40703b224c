package releases

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
)

// Promote verifies the release, copies all of it to a registry, and writes its record for that registry at path.
// It refuses a withdrawn release, but copies the notice to a registry that has the release.
func (r *Release) Promote(ctx context.Context, registry *images.Store, trust Trust, path string) (*Record, error) {
	draft, err := r.verifiedDraft(ctx, trust)
	if errors.Is(err, ErrWithdrawn) {
		return nil, r.carryNotices(ctx, registry, trust, err)
	}
	if err != nil {
		return nil, err
	}
	// The copy of a registry's manifest must have the same layers, or it would lose its signature.
	if r.inFolder {
		draft.yumIndex = r.indexInFolder(r.Dir)
	} else if draft.yumIndex, err = r.indexInRegistry(ctx); err != nil {
		return nil, err
	}
	draft.Record = r.movedTo(registry.Address())
	output, err := draft.Record.outputAt(path)
	if err != nil {
		return nil, err
	}
	history := &History{Registry: registry}
	record, err := Publish(ctx, *draft, Destination{History: history, Trusted: trust.validKeys(), JudgeUpgrade: history.warnOfUpgrade(trust.validKeys())})
	if err != nil || path == "" {
		return record, err
	}
	if output.IsStream {
		return record, output.Write(ctx, func(w io.Writer) error {
			_, err := w.Write(draft.Record.encode())
			return err
		})
	}
	if err := saveApprovals(filepath.Dir(output.Path), draft.approvals...); err != nil {
		return nil, err
	}
	return record, draft.save(output.Path)
}

// outputAt fails unless the record, and its signatures beside it, may be written at path.
func (r *Record) outputAt(path string) (safefile.Output, error) {
	if path == "" {
		return safefile.Output{}, nil
	}
	output, err := safefile.OutputAt(path, isRecord)
	if err != nil || output.IsStream {
		return output, err
	}
	return output, cmp.Or(mayWriteRecord(output.Path), r.mayBeSavedAs(output.Path))
}

// mayBeSavedAs refuses to replace the record of another named release.
func (r *Record) mayBeSavedAs(path string) error {
	old, err := openFile(path)
	if err != nil || old.Name == "" || filepath.Base(filepath.Dir(path)) != "releases" || old.ArtifactsDigest() == r.ArtifactsDigest() {
		return nil //nolint:nilerr // Any other record is the caller's to replace.
	}
	return Conflicts{name{kind: releaseName, title: old.Name}.listedIn(path)}
}

// Pull verifies the release, and writes its record, RPMs and SBOMs in dir.
func (r *Release) Pull(ctx context.Context, trust Trust, dir string) (*Record, error) {
	if err := r.needRPMs(); err != nil {
		return nil, err
	}
	draft, err := r.verifiedDraft(ctx, trust)
	if err != nil {
		return nil, err
	}
	if draft.yumIndex, err = r.signedIndex(ctx); err != nil {
		return nil, err
	}
	return Publish(ctx, *draft, Destination{History: &History{Dir: dir}, Trusted: trust.validKeys()})
}

// VerifyForReuse fails unless the release is whole and trusted, so that a hotfix can take its parts.
// It may be withdrawn, since a hotfix is how it is mended.
func (r *Release) VerifyForReuse(ctx context.Context, trust Trust) error {
	if err := r.needRPMs(); err != nil {
		return err
	}
	return r.verifyForCopy(ctx, verifying{Trust: trust, evenWithdrawn: true})
}

// verifyForCopy does not read the registry's blobs, since the copy checks each against its signed digest.
func (r *Release) verifyForCopy(ctx context.Context, how verifying) error {
	if r.DryRun {
		return problem.In(r.Path, "this is the record of a dry run").Hint("use the output of a real build, and not of `build --dry-run`")
	}
	how.copying = true
	return r.verify(ctx, how).Err()
}

// verifiedDraft verifies the release, and returns it as a draft for another store.
func (r *Release) verifiedDraft(ctx context.Context, trust Trust) (*Draft, error) {
	if err := r.verifyForCopy(ctx, verifying{Trust: trust}); err != nil {
		return nil, err
	}
	if !r.complete() {
		return nil, problem.In(r.Path, "the record has fields that this caasrel would lose").Hint("use the caasrel that built it, or a newer one")
	}
	draft, err := r.draft(ctx)
	if err != nil {
		return nil, err
	}
	if draft.approvals, err = r.approvalsToCopy(ctx, trust.Revoked); err != nil {
		return nil, err
	}
	return draft, r.keepSigstoreBundle(ctx, draft, trust.Keys)
}

var notAlphanumeric = regexp.MustCompile(`[^a-zA-Z0-9]+`)

// PathFor names the record for a registry, beside this one. It returns "" for a record that is in no file.
func (r *Release) PathFor(registry string) string {
	if r.inRegistry {
		return ""
	}
	suffix := func(address string) string { return "." + notAlphanumeric.ReplaceAllString(address, "-") }
	stem := strings.TrimSuffix(strings.TrimSuffix(filepath.Base(r.Path), ".json"), suffix(r.Registry))
	return filepath.Join(filepath.Dir(r.Path), stem+suffix(registry)+".json")
}
