package releases

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/internal/yum"
	"github.com/caasrel/caasrel/releases/keys/pgp"
)

// Revoked are keys that count for nothing, even where they are trusted.
type Revoked struct {
	// Keys are cosign public keys, and RPMKeys are OpenPGP public keys.
	Keys    []*images.PublicKey
	RPMKeys []string
}

// Has reports whether a cosign key is revoked.
func (v Revoked) Has(key *images.PublicKey) bool {
	return slices.ContainsFunc(v.Keys, func(revoked *images.PublicKey) bool { return bytes.Equal(revoked.PEM, key.PEM) })
}

// CheckSigners fails if one of the keys is revoked. Either may be nil.
func (v Revoked) CheckSigners(key *images.Key, rpmKey *pgp.Key) error {
	const hint = "make new keys with `caasrel keygen`, and sign with those"
	if key != nil && v.Has(key.PublicKey) {
		return problem.New("the cosign key that is to sign is revoked").Hint(hint)
	}
	if rpmKey != nil && v.hasFingerprint(rpmKey.Fingerprint()) {
		return problem.New("the OpenPGP key %s, which is to sign, is revoked", rpmKey.Fingerprint()).Hint(hint)
	}
	return nil
}

func (v Revoked) hasFingerprint(fingerprint string) bool {
	return slices.ContainsFunc(v.RPMKeys, func(key string) bool { return pgp.Holds([]byte(key), fingerprint) })
}

// checkRecord fails if a revoked key signed the record, or if the record would bring one to hosts.
func (v Revoked) checkRecord(r *Release) error {
	const hint = "use a release that was made after the key was revoked"
	if r.Trusted(v.Keys...) {
		return problem.In(r.Path, "the record is signed by a revoked key").Hint(hint)
	}
	for _, entity := range yum.Keys(r.RPMKeys()).Ring() {
		if fingerprint := fmt.Sprintf("%X", entity.PrimaryKey.Fingerprint); v.hasFingerprint(fingerprint) {
			return problem.In(r.Path, "the release's RPMs need the revoked OpenPGP key %s", fingerprint).Hint(hint)
		}
	}
	return nil
}

// refuseRevoked names each component that needs a new version to be rid of the revoked keys.
func (to Destination) refuseRevoked(ctx context.Context, record *Record) error {
	names, err := to.namesUnderRevokedKeys(ctx, record)
	if err != nil {
		return err
	}
	var conflicts Conflicts
	for _, c := range record.Components {
		own := slices.DeleteFunc(slices.Clone(names), func(n name) bool { return n.component != c.Name })
		if len(own) == 0 && !slices.ContainsFunc(c.AllRPMs(), func(rpm RPM) bool { return to.Revoked.hasFingerprint(rpm.SignedBy) }) {
			continue
		}
		err := problem.New("%s %s is published under a revoked key", c.Name, c.EVR()).Hint("run `caasrel bump %s`", c.Name)
		conflict := Conflict{Component: c.Name, Revoked: true, err: err}
		if i := slices.IndexFunc(own, func(n name) bool { return n.kind == imageName }); i >= 0 {
			conflict.Image = own[i].title
		}
		conflicts = append(conflicts, conflict)
	}
	return conflicts.orNil()
}

// namesUnderRevokedKeys returns the names whose index tags a revoked cosign key signed.
// An index tag never moves, so no other key could ever vouch for their reuse.
func (to Destination) namesUnderRevokedKeys(ctx context.Context, record *Record) ([]name, error) {
	if len(to.Revoked.Keys) == 0 || to.Registry == nil || to.Overwrite {
		return nil, nil
	}
	names := slices.DeleteFunc(record.names(), func(n name) bool { return n.component == "" })
	found, err := parallel.Map(ctx, names, func(ctx context.Context, n name) ([]name, error) {
		revoked, err := to.indexedByRevoked(ctx, n)
		if !revoked {
			return nil, err
		}
		return []name{n}, nil
	})
	return slices.Concat(found...), err
}

func (to Destination) indexedByRevoked(ctx context.Context, n name) (bool, error) {
	m, err := to.index.peek(ctx, n.indexTag)
	if m == nil || err != nil {
		return false, err
	}
	// Where another record vouches for the name, the manifest's word spares reading the first.
	if key, named := m.annotations[keyAnnotation]; named && to.index.standIn(n.indexTag) != nil {
		return slices.ContainsFunc(to.Revoked.Keys, func(revoked *images.PublicKey) bool { return store.Digest(revoked.PEM) == key }), nil
	}
	entry, err := to.index.open(ctx, m)
	if err != nil {
		return false, ignoreLost(err) // checkRegistry deals with that.
	}
	if entry.release != nil {
		return entry.release.Trusted(to.Revoked.Keys...), nil
	}
	err = to.Registry.VerifySignature(ctx, IndexRepository, entry.artifact.Digest(), to.Revoked.Keys...)
	if errors.Is(err, images.ErrUnsigned) {
		return false, nil
	}
	return err == nil, err
}
