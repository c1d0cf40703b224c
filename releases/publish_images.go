package releases

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/releases/sbom"
)

// pushImages tags only once all images are there and signed.
func (to Destination) pushImages(ctx context.Context, store *images.Store, all []DraftImage, move bool) error {
	if err := to.putImages(ctx, store, all); err != nil {
		return err
	}
	return tagImages(ctx, store, all, move)
}

func (to Destination) putImages(ctx context.Context, store *images.Store, all []DraftImage, free ...name) error {
	return parallel.Each(ctx, all, func(ctx context.Context, image DraftImage) error {
		return progress.Do(ctx, store.Verb()+" "+image.Name, func(ctx context.Context) error {
			if image.From != nil {
				return to.copy(ctx, store, image)
			}
			return to.put(ctx, storeFor(store, free, image.Name+":"+image.Tag), image)
		})
	})
}

func tagImages(ctx context.Context, store *images.Store, all []DraftImage, move bool) error {
	return parallel.EachRequest(ctx, all, func(ctx context.Context, image DraftImage) error {
		if move {
			return store.MoveTag(ctx, image.Name, image.Tag, image.Artifact)
		}
		return store.Tag(ctx, image.Name, image.Tag, image.Artifact)
	})
}

// put writes an image by its digest, with its signatures.
func (to Destination) put(ctx context.Context, store *images.Store, image DraftImage) error {
	return store.PutSigned(ctx, image.Name, image.Artifact, func(ctx context.Context, store *images.Store) error {
		return to.sign(ctx, store, image)
	})
}

func (to Destination) sign(ctx context.Context, store *images.Store, image DraftImage) error {
	if to.Key == nil {
		return nil
	}
	err := to.signUnderTags(ctx, store, image)
	// The referrers API takes a second key's bundles even where tags cannot change.
	if !to.Bundles || err != nil && !errors.Is(err, images.ErrImmutable) {
		return err
	}
	return cmp.Or(store.Bundle(ctx, image.Name, image.Artifact, to.Key, to.Trusted...), err)
}

func (to Destination) signUnderTags(ctx context.Context, store *images.Store, image DraftImage) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, digest := range image.Digests() {
		group.Go(func() error { return store.Sign(ctx, image.Name, digest, to.Key) })
		if image.Attestations != nil {
			group.Go(func() error { return store.Attest(ctx, image.Name, digest, to.Key, image.Attestations(digest)) })
		}
	}
	return group.Wait()
}

// copy writes a published image with its signatures. Where tags allow it, it gains the key's too.
func (to Destination) copy(ctx context.Context, store *images.Store, image DraftImage) error {
	var err error
	attestsAnew := to.Key != nil && image.Attestations != nil
	// A signature names its repository, and one from a folder names none.
	if image.From.Address() == "" && store.Address() != "" && attestsAnew {
		err = store.Put(ctx, image.Name, image.Artifact)
	} else {
		err = image.From.Copy(ctx, store, image.Name, image.Artifact)
	}
	if err == nil || attestsAnew && errors.Is(err, images.ErrWithheld) {
		err = to.sign(ctx, store, image)
	}
	immutable := errors.Is(err, images.ErrImmutable)
	if immutable {
		progress.Notef(ctx, "warning: %s:%s keeps only its earlier signature, since the registry's tags cannot change", image.Name, image.Tag)
	} else if err != nil || to.Key != nil {
		return err
	}
	if len(to.Trusted) == 0 {
		return nil
	}
	return parallel.Each(ctx, image.Digests(), func(ctx context.Context, digest string) error {
		if err := store.VerifySignature(ctx, image.Name, digest, to.Trusted...); err != nil || !immutable {
			return err
		}
		return to.verifyAttestedAsBefore(ctx, store, image, digest)
	})
}

// verifyAttestedAsBefore fails if the copy lacks a trusted attestation that its source has. Where tags cannot
// change, one job may have won the signature's tag and another the attestations'.
func (to Destination) verifyAttestedAsBefore(ctx context.Context, store *images.Store, image DraftImage, digest string) error {
	for _, predicateType := range sbom.Attested() {
		err := store.VerifyAttestation(ctx, image.Name, digest, predicateType, to.Trusted...)
		if err != nil && !errors.Is(image.From.VerifyAttestation(ctx, image.Name, digest, predicateType, to.Trusted...), images.ErrUnattested) {
			return err
		}
	}
	return nil
}
