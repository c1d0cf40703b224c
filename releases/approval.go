package releases

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
)

// Approver is a key whose approval a release needs.
type Approver struct {
	// Name is what errors call the key.
	Name string
	Key  *images.PublicKey
}

// approval is one key's consent to one record. It holds the public key, so that promote
// and import can tell a valid approval from a damaged one without knowing the approvers.
type approval struct {
	// Record is the digest of the record as its builder signed it, which no promotion changes.
	Record    string `json:"record"`
	Key       string `json:"key"`
	Signature string `json:"signature"`
}

// approvalText is what an approver signs. A builder signs only JSON and DSSE
// messages, so an approval cannot pass for a builder's signature, nor the reverse.
func approvalText(record string) []byte { return []byte("caasrel approval v1 " + record + "\n") }

func (a approval) by(key *images.PublicKey) bool {
	return key.Signed(approvalText(a.Record), a.Signature)
}

func (a approval) encode() []byte {
	data, _ := json.MarshalIndent(a, "", "  ") // Strings cannot fail.
	return append(data, '\n')
}

// decodeApproval fails unless data is a valid approval of the record with that digest.
func decodeApproval(data []byte, record string) (approval, error) {
	var a approval
	if err := json.Unmarshal(data, &a); err != nil {
		return a, errors.New("it is no approval")
	}
	if a.Record != record {
		return a, errors.New("it approves another release")
	}
	if key, err := images.LoadPublicKey("", []byte(a.Key)); err != nil || !a.by(key) {
		return a, errors.New("its signature does not hold for this release")
	}
	return a, nil
}

// Approved describes an approval that was given.
type Approved struct {
	// Record and Key are the digests of the signed record and of the approver's public key.
	Record string `json:"record"`
	Key    string `json:"key"`
	// Reference is the approval's tag in the registry, and Path its file. Either may be empty.
	Reference string `json:"reference,omitempty"`
	Path      string `json:"path,omitempty"`
}

// Approve verifies the release, and keeps the key's approval of it in its registry
// and beside its record.
func (r *Release) Approve(ctx context.Context, trust Trust, key *images.Key) (*Approved, error) {
	if err := trust.Revoked.CheckSigners(key, nil); err != nil {
		return nil, err
	}
	if err := r.checkForApproval(ctx, trust); err != nil {
		return nil, err
	}
	given, err := r.approvalBy(ctx, key)
	if err != nil {
		return nil, err
	}
	r.readApprovals = nil
	result := &Approved{Record: given.Record, Key: store.Digest(key.PEM)}
	if r.inFolder {
		err = r.signInLayout(ctx, given.artifact, key)
	} else {
		err = given.push(ctx, r.store, images.Signer{Key: key})
		result.Reference = r.store.Reference(IndexRepository, given.name())
	}
	if err != nil {
		return nil, err
	}
	if r.inRegistry {
		return result, nil
	}
	result.Path = given.pathIn(r.recordDir())
	return result, saveApprovals(r.recordDir(), given)
}

func (r *Release) checkForApproval(ctx context.Context, trust Trust) error {
	switch {
	case r.DryRun:
		return problem.In(r.Path, "this is the record of a dry run").Hint("use the output of a real build, and not of `build --dry-run`")
	case r.signature == nil:
		return r.checkSignature()
	}
	return r.Verify(ctx, trust, false).Err()
}

// approvalBy signs only if the key has not approved yet.
func (r *Release) approvalBy(ctx context.Context, key *images.Key) (approval, error) {
	known, _ := r.approvals(ctx) // A second approval by one key does no harm.
	if i := slices.IndexFunc(known, func(a approval) bool { return a.by(key.PublicKey) }); i >= 0 {
		return known[i], nil
	}
	record := store.Digest(r.signed)
	signature, err := key.Sign(approvalText(record))
	return approval{Record: record, Key: string(key.PEM), Signature: signature}, err
}

// checkApprovals has a fault for each approver who has not approved the release.
func (r *Release) checkApprovals(ctx context.Context, approvers []Approver) (faults Faults) {
	if len(approvers) == 0 {
		return nil
	}
	known, unread := r.approvals(ctx)
	for _, approver := range approvers {
		if slices.ContainsFunc(known, func(a approval) bool { return a.by(approver.Key) }) {
			continue
		}
		if unread != nil {
			faults.add("approval", unread)
			return faults
		}
		faults.add("approval", problem.New("%s has not approved this release", approver.Name).
			Hint("have the key's holder run `caasrel approve` on it; an export must then be written again"))
	}
	return faults
}
