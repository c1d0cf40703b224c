package history

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/places"
	"github.com/caasrel/caasrel/internal/progress"
)

// pushImages tags only once all images are there and signed.
func (to Destination) pushImages(ctx context.Context, place *places.Place, all []DraftImage, move bool) error {
	if err := to.putImages(ctx, place, all); err != nil {
		return err
	}
	return tagImages(ctx, place, all, move)
}

func (to Destination) putImages(ctx context.Context, place *places.Place, all []DraftImage) error {
	return parallel.Each(ctx, all, func(ctx context.Context, image DraftImage) error {
		return progress.Do(ctx, place.Verb()+" "+image.Name, func(ctx context.Context) error {
			if image.From != nil {
				return to.copy(ctx, place, image)
			}
			return to.put(ctx, place, image)
		})
	})
}

func tagImages(ctx context.Context, place *places.Place, all []DraftImage, move bool) error {
	return parallel.EachRequest(ctx, all, func(ctx context.Context, image DraftImage) error {
		return place.Tag(ctx, image.Name, image.Tag, image.Artifact, move)
	})
}

// put writes an image by its digest, with its signatures.
func (to Destination) put(ctx context.Context, place *places.Place, image DraftImage) error {
	return place.PutSigned(ctx, image.Name, image.Artifact, func(ctx context.Context, place *places.Place) error {
		return to.sign(ctx, place, image)
	})
}

func (to Destination) sign(ctx context.Context, place *places.Place, image DraftImage) error {
	if to.Key == nil {
		return nil
	}
	err := to.signUnderTags(ctx, place, image)
	// The referrers API takes a second key's bundles even where tags cannot change.
	if !to.Bundles || err != nil && !errors.Is(err, places.ErrImmutable) {
		return err
	}
	return cmp.Or(place.Bundle(ctx, image.Name, image.Artifact, to.Key, to.Trusted...), err)
}

func (to Destination) signUnderTags(ctx context.Context, place *places.Place, image DraftImage) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, digest := range image.Digests() {
		group.Go(func() error { return place.Sign(ctx, image.Name, digest, to.Key) })
		if image.Attestations != nil {
			group.Go(func() error { return place.Attest(ctx, image.Name, digest, to.Key, image.Attestations(digest)) })
		}
	}
	return group.Wait()
}

// copy writes a published image with its signatures. Where tags allow it, it gains the key's too.
func (to Destination) copy(ctx context.Context, place *places.Place, image DraftImage) error {
	var err error
	// A signature names its repository, and one from a folder names none.
	if image.From.Address() == "" && place.Address() != "" && to.Key != nil && image.Attestations != nil {
		err = place.Put(ctx, image.Name, image.Artifact)
	} else {
		err = image.From.Copy(ctx, place, image.Name, image.Artifact)
	}
	if err == nil {
		err = to.sign(ctx, place, image)
	}
	if errors.Is(err, places.ErrImmutable) {
		progress.Notef(ctx, "warning: %s:%s keeps only its earlier signature, since the registry's tags cannot change", image.Name, image.Tag)
	} else if err != nil || to.Key != nil {
		return err
	}
	if len(to.Trusted) == 0 {
		return nil
	}
	return parallel.Each(ctx, image.Digests(), func(ctx context.Context, digest string) error {
		return place.VerifySignature(ctx, image.Name, digest, to.Trusted...)
	})
}
