package releases

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
)

// Withdrawn describes a notice that was given.
type Withdrawn struct {
	Name string `json:"name,omitempty"`
	*Withdrawal
	// Reference is the notice's tag in the registry, and Paths are its files. Either may be empty.
	Reference string   `json:"reference,omitempty"`
	Paths     []string `json:"paths,omitempty"`
}

// Withdraw keeps the key's notice against the release in its registry and beside its record.
// It reads nothing that the record lists, so a release that is damaged can be withdrawn too.
func (r *Release) Withdraw(ctx context.Context, trust Trust, key *images.Key, reason string) (*Withdrawn, error) {
	if err := checkReason(reason); err != nil {
		return nil, err
	}
	if err := r.mayBeWithdrawnBy(trust, key); err != nil {
		return nil, err
	}
	given, err := r.noticeBy(ctx, key, reason)
	if err != nil {
		return nil, err
	}
	result := &Withdrawn{Name: r.Name, Withdrawal: given.withdrawal()}
	// The registry comes first, so that no file stands for a notice that only this machine knows of.
	if !r.inFolder {
		if result.Reference, err = given.push(ctx, r.store, images.Signer{Key: key}); err != nil {
			return nil, err
		}
	}
	for _, dir := range r.dirsWithRecord() {
		path, err := given.saveIn(dir)
		if err != nil {
			return nil, err
		}
		result.Paths = append(result.Paths, path)
	}
	if r.inFolder {
		err = r.signInLayout(ctx, given.artifact, key)
	}
	return result, err
}

// mayBeWithdrawnBy refuses a notice that would not count for those who trust the release.
func (r *Release) mayBeWithdrawnBy(trust Trust, key *images.Key) error {
	if err := trust.Revoked.CheckSigners(key, nil); err != nil {
		return err
	}
	isSigner := func(other *images.PublicKey) bool { return slices.Equal(other.PEM, key.PEM) }
	switch {
	case r.DryRun:
		return problem.In(r.Path, "this is the record of a dry run").Hint("a dry run releases nothing, so there is nothing to withdraw")
	case r.Name != "" && !IsName(r.Name):
		return problem.In(r.Path, "the record holds %q, which is no name that a build gives", r.Name).Hint(fetchAgain)
	case r.Trusted(key.PublicKey):
		return nil
	case !slices.ContainsFunc(trust.Keys, isSigner):
		return problem.In(r.Path, "the key has not signed this release and is not trusted, so its notice would not count").
			Hint("use the builder's key; or list both public keys under signing.trust, or pass both as further --key")
	case r.signature == nil, r.Trusted(trust.Revoked.Keys...):
		return nil
	}
	return r.checkSignature(trust.Keys...)
}

// noticeBy signs only if the key has not given that reason yet.
func (r *Release) noticeBy(ctx context.Context, key *images.Key, reason string) (notice, error) {
	ours := notice{Name: r.Name, Artifacts: r.ArtifactsDigest(), Reason: reason, Key: string(key.PEM)}
	known, _ := r.notices(ctx) // A second notice does no harm.
	for _, n := range known {
		if ours.Signature = n.Signature; ours.by(key.PublicKey) {
			return ours, nil
		}
	}
	var err error
	ours.Signature, err = key.Sign(ours.text())
	return ours, err
}

// dirsWithRecord returns the record's folder, and that of its copy in releases/ or dist/. Either may be kept without the other.
func (r *Release) dirsWithRecord() (dirs []string) {
	if r.inRegistry {
		return nil
	}
	dirs = []string{r.recordDir()}
	for _, path := range []string{filepath.Join(r.Dir, RecordName), filepath.Join(r.Dir, "..", "releases", r.Name+".json")} {
		dir := filepath.Dir(path)
		other, err := openFile(path)
		if err == nil && other.Name == r.Name && other.ArtifactsDigest() == r.ArtifactsDigest() && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// notices reads the release's folders and its registry. With an error, it returns those that it could read.
func (r *Release) notices(ctx context.Context) (notices, error) {
	if r.DryRun {
		return nil, nil
	}
	inFolders, err := noticesBeside(ctx, r.approvalDirs()...)
	if r.inFolder || r.store == nil {
		return inFolders, err
	}
	var stored notices
	var unread error
	if r.listedWith != nil {
		stored, unread = listedNotices(ctx, r.store, r.Name, r.listedWith)
	} else {
		stored, unread = noticesInRegistry(ctx, r.store, r.Name)
	}
	return append(inFolders, stored...), errors.Join(err, unread)
}

// Withdrawal returns nil unless a trusted key that is not revoked has withdrawn the release.
func (r *Release) Withdrawal(ctx context.Context, trust Trust) (*Withdrawal, error) {
	found, unread := r.notices(ctx)
	return found.withdrawal(ctx, r.Record, trust.validKeys(), unread)
}

// ListedWithdrawal is Withdrawal for a list that checks no record. It opens the keys only if there
// is a notice to check. If there are none, the key that signed the record counts.
func (r *Release) ListedWithdrawal(ctx context.Context, openTrust func() (Trust, error)) (*Withdrawal, error) {
	found, unread := r.notices(ctx)
	if len(found) == 0 {
		return found.withdrawal(ctx, r.Record, nil, unread)
	}
	trust, err := openTrust()
	if err != nil {
		return nil, err
	}
	if len(trust.Keys) == 0 {
		trust.Keys = found.keysThatSigned(r)
	}
	return found.withdrawal(ctx, r.Record, trust.validKeys(), unread)
}

func (all notices) keysThatSigned(r *Release) (keys []*images.PublicKey) {
	for _, n := range all {
		if key, err := images.LoadPublicKey("", []byte(n.Key)); err == nil && r.Trusted(key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// withdrawal fails if some notices could not be read, unless the others settle it.
func (all notices) withdrawal(ctx context.Context, r *Record, keys []*images.PublicKey, unread error) (*Withdrawal, error) {
	if w := all.against(ctx, r, keys).latest(); w != nil || unread == nil {
		return w, nil
	}
	return nil, problem.New("it is not known whether %s is withdrawn: %w", r.title(), unread)
}

// refusal fails unless the release is known not to be withdrawn.
func (all notices) refusal(ctx context.Context, r *Record, keys []*images.PublicKey, unread error) error {
	w, err := all.withdrawal(ctx, r, keys, unread)
	if w != nil {
		return w.refusal(r)
	}
	return err
}

func (r *Release) refuseWithdrawn(ctx context.Context, trust Trust) error {
	found, unread := r.notices(ctx)
	return found.refusal(ctx, r.Record, trust.validKeys(), unread)
}

// warnIfWithdrawn is for work on a release that is gone from use, but may still run somewhere.
func (r *Release) warnIfWithdrawn(ctx context.Context, trust Trust) {
	if err := r.refuseWithdrawn(ctx, trust); err != nil {
		progress.Notef(ctx, "warning: %v", err)
	}
}

// VerifyAsPredecessor is Verify for a release that is upgraded from. Hosts may run it even if it is withdrawn.
func (r *Release) VerifyAsPredecessor(ctx context.Context, trust Trust) error {
	if err := r.verify(ctx, verifying{Trust: trust, evenWithdrawn: true}).Err(); err != nil {
		return err
	}
	r.warnIfWithdrawn(ctx, trust)
	return nil
}

// carryNotices copies a withdrawn release's notices to a registry that has the release. It returns the refusal to promote it.
func (r *Release) carryNotices(ctx context.Context, registry *images.Store, trust Trust, refusal error) error {
	has, err := (&index{registry: registry}).has(ctx, r.Record)
	if err == nil && !has {
		return refusal
	}
	if err == nil {
		err = r.pushNotices(ctx, registry, trust)
	}
	if err != nil {
		return errors.Join(refusal, problem.New("the notice has not reached %s: %w", registry.Address(), err).
			Hint("promote it again, or run `caasrel withdraw` on the release there"))
	}
	progress.Notef(ctx, "%s has %s, so it is now withdrawn there too.", registry.Address(), r.title())
	return refusal
}

func (r *Release) pushNotices(ctx context.Context, registry *images.Store, trust Trust) error {
	found, unread := r.notices(ctx)
	valid := found.against(ctx, r.Record, trust.validKeys())
	if len(valid) == 0 {
		return errors.Join(errors.New("it can no longer be read"), unread)
	}
	for _, n := range valid {
		if _, err := n.push(ctx, registry, images.Signer{From: r.store}); err != nil {
			return err
		}
	}
	return nil
}

// has reports whether the registry has the release's name, or for one with no name, all that it names.
func (idx *index) has(ctx context.Context, r *Record) (bool, error) {
	names := slices.DeleteFunc(r.names(), func(n name) bool { return n.kind == sourceName || r.Name != "" && n.kind != releaseName })
	found, err := parallel.Requests(ctx, names, func(ctx context.Context, n name) (bool, error) {
		entry, err := idx.get(ctx, n.indexTag)
		return entry != nil && !entry.contradicts(n), err
	})
	return !slices.Contains(found, false), err
}
