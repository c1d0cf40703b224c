package releases

import (
	"context"
	"maps"
	"slices"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/keys/pgp"
)

// Merge gathers parts into the release that one build of them all would have
// made. name, if set, replaces theirs. The parts must be signed by the
// destination's key or one that it trusts, or by none if it has no key.
func Merge(ctx context.Context, parts []*Release, name string, to Destination) (*Record, error) {
	if to.Key != nil {
		to.Trusted = append(to.Trusted, to.Key.PublicKey)
	} else {
		to.Trusted = nil
	}
	for _, part := range parts {
		if err := to.admit(part); err != nil {
			return nil, err
		}
		if err := to.refuseWithdrawnPart(ctx, part); err != nil {
			return nil, err
		}
	}
	order := orderOf(parts)
	parts = order.sorted(parts)
	record, err := to.joinRecords(parts, order, name)
	if err != nil {
		return nil, err
	}
	if to.Repo && record.RPMKey != "" && (to.RPMKey == nil || !pgp.Holds([]byte(record.RPMKey), to.RPMKey.Fingerprint())) {
		return nil, problem.Usage("the repository needs the key that signed the parts' RPMs").Hint("pass it as --rpm-key")
	}
	whole := NewDraft(record)
	held := heldImages{}
	for _, part := range parts {
		draft, err := to.readPart(ctx, part)
		if err != nil {
			return nil, err
		}
		maps.Copy(whole.Files, draft.Files)
		held.add(draft)
		whole.addBases(draft.Bases)
	}
	if err := to.joinImages(ctx, whole, held); err != nil {
		return nil, err
	}
	if err := refuseStaleEmbeds(record, parts); err != nil {
		return nil, err
	}
	if err := whole.joinTexts(ctx, parts); err != nil {
		return nil, err
	}
	if err := to.requireWhole(ctx, record); err != nil {
		return nil, err
	}
	if to.JudgeJoined != nil {
		if err := to.JudgeJoined(ctx, whole); err != nil {
			return nil, err
		}
	}
	return Publish(ctx, *whole, to)
}

// admit refuses a part unless the key, or a trusted one, has signed it. Otherwise the merge would sign unverified content.
func (to Destination) admit(part *Release) error {
	key := to.Key
	switch {
	case part.checked != nil:
		return nil
	case part.BuiltFor != nil:
		return problem.In(part.Path, "is a promoted record").Hint("merge the parts as they were built, and promote the result")
	case part.Dir == "":
		return problem.In(part.Path, "is no output folder").Hint("run `caasrel pull` on it, and merge that folder")
	case to.Registry != nil && part.Registry != "" && part.Registry != to.Registry.Address():
		return problem.In(part.Path, "was pushed to %s, not to %s", part.Registry, to.Registry.Address()).
			Hint("merge into that registry and promote the result, or make the part with `build --no-push`")
	case part.Key == "" && key == nil:
		return nil
	case part.Key == "":
		return problem.In(part.Path, "is not signed, so the key cannot vouch for it").Hint("sign it with `caasrel publish`, build every part with --key, or use `merge --no-sign`")
	case key != nil && part.Key == store.Digest(key.PEM):
		return part.checkSignature(key.PublicKey)
	case key != nil && to.reaches(part) && part.Trusted(to.Trusted...):
		return nil
	case part.DryRun:
		return problem.In(part.Path, "is a dry run, signed with a key that merge does not have").
			Hint("each dry run makes a throwaway key: run `caasrel keygen`, and pass that --key to every part and to merge")
	case key == nil:
		return problem.In(part.Path, "is signed, and merge has no key").Hint("pass the parts' key as --key")
	}
	return problem.In(part.Path, "is signed with another key").
		Hint("pass the same --key to every part and to merge, or list that key under signing.trust, with --registry if the part was pushed")
}

// reaches reports whether the merge reads and signs a part's images. Without a registry it uses no network.
func (to Destination) reaches(part *Release) bool { return part.Registry == "" || to.Registry != nil }

// readPart verifies a part, and returns its content.
func (to Destination) readPart(ctx context.Context, part *Release) (*Draft, error) {
	if part.checked != nil {
		return part.checked, nil
	}
	held := *part
	if !to.reaches(part) {
		held.Record = part.withoutImages()
	}
	if err := held.verifyContent(ctx, verifying{Trust: Trust{Keys: to.Trusted}}).Err(); err != nil {
		return nil, problem.In(part.Path, "%w", err).Hint("copy the part's whole output folder from where it was built")
	}
	return held.draft(ctx)
}

func (r *Record) withoutImages() *Record {
	rest := r.at(r.Registry)
	for i := range rest.Components {
		rest.Components[i].Images = nil
	}
	return rest
}

// addBases joins the documents of a base that parts of different architectures share.
func (d *Draft) addBases(bases []Base) {
	for _, base := range bases {
		if i := slices.IndexFunc(d.Bases, func(known Base) bool { return known.Digest == base.Digest }); i >= 0 {
			d.Bases[i].Documents = slices.Concat(d.Bases[i].Documents, base.Documents)
		} else {
			d.Bases = append(d.Bases, base)
		}
	}
}
