package images

import (
	"cmp"
	"context"
	"errors"

	"github.com/caasrel/caasrel/internal/parallel"
)

// Copy puts one of the store's artifacts in another by digest, with the
// signatures, attestations and Sigstore bundles of each manifest. It sets no tag of the artifact.
func (s *Store) Copy(ctx context.Context, to *Store, name string, a *Artifact) error {
	if err := to.Put(ctx, name, a); err != nil {
		return err
	}
	if s.prefix != "" && s.prefix == to.prefix {
		return nil
	}
	var copies []func(context.Context) error
	for _, digest := range a.Digests() {
		copies = append(copies,
			func(ctx context.Context) error { return s.copyAttached(ctx, to, name, digest, signatureSuffix) },
			func(ctx context.Context) error { return s.copyAttached(ctx, to, name, digest, attestationSuffix) },
			func(ctx context.Context) error { return s.copyBundles(ctx, to, name, digest) },
		)
	}
	// After one of these refusals, the other tags may still be written.
	type refusals struct{ withheld, immutable error }
	all, err := parallel.Map(ctx, copies, func(ctx context.Context, run func(context.Context) error) (refusals, error) {
		switch err := run(ctx); {
		case errors.Is(err, ErrWithheld):
			return refusals{withheld: err}, nil
		case errors.Is(err, ErrImmutable):
			return refusals{immutable: err}, nil
		default:
			return refusals{}, err
		}
	})
	var immutable error
	for _, refused := range all {
		err = cmp.Or(err, refused.withheld)
		immutable = cmp.Or(immutable, refused.immutable)
	}
	return cmp.Or(err, immutable)
}

// copyAttached copies the signatures or attestations of a digest that the other store lacks.
func (s *Store) copyAttached(ctx context.Context, to *Store, name, digest, suffix string) error {
	target := sharedTag{to, name, digest, suffix}
	var ours, theirs list
	err := parallel.Do(ctx, func(ctx context.Context) (err error) {
		ours, err = sharedTag{s, name, digest, suffix}.read(ctx)
		return err
	}, func(ctx context.Context) (err error) {
		theirs, err = target.read(ctx)
		return err
	})
	if err == nil {
		_, err = target.add(ctx, theirs, ours, Signer{From: s})
	}
	return err
}
