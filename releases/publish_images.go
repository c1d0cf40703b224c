package releases

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/progress"
)

// push puts everything by digest, signs it and reads the signatures back.
// Only then does it tag, so that no tag is ever seen unsigned. The markers'
// tags go first: they guard whatever a killed run has tagged.
func (to Destination) push(ctx context.Context, place *images.Place, markers, all []DraftImage, move bool) error {
	// Two architectures' markers may be one artifact, with one tag for its signature.
	var distinct []DraftImage
	for _, image := range slices.Concat(all, markers) {
		same := func(other DraftImage) bool { return other.Name == image.Name && other.Digest == image.Digest }
		if !slices.ContainsFunc(distinct, same) {
			distinct = append(distinct, image)
		}
	}
	err := parallel.Each(ctx, distinct, func(ctx context.Context, image DraftImage) error {
		if image.Name == MarkerRepository {
			return to.put(ctx, place, image)
		}
		return progress.Do(ctx, place.Verb()+" "+image.Name, func(ctx context.Context) error { return to.put(ctx, place, image) })
	})
	if err != nil {
		return err
	}
	tag := func(ctx context.Context, image DraftImage) error {
		return place.Tag(ctx, image.Name, image.Tag, image.Artifact, move)
	}
	if err := parallel.Each(ctx, markers, tag); err != nil {
		return err
	}
	return parallel.Each(ctx, all, tag)
}

// put writes an image by its digest, and then its signatures and attestations.
func (to Destination) put(ctx context.Context, place *images.Place, image DraftImage) error {
	if image.From != nil {
		return to.copy(ctx, place, image)
	}
	if err := place.Put(ctx, image.Name, image.Artifact); err != nil {
		return err
	}
	if to.Key == nil {
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, digest := range image.Digests() {
		group.Go(func() error { return place.Sign(ctx, image.Name, digest, to.Key) })
		if image.Attestations != nil {
			group.Go(func() error { return place.Attest(ctx, image.Name, digest, to.Key, image.Attestations(digest)) })
		}
	}
	return group.Wait()
}

func (to Destination) copy(ctx context.Context, place *images.Place, image DraftImage) error {
	if err := image.From.Copy(ctx, place, image.Name, image.Artifact); err != nil {
		return err
	}
	if to.trusted == nil {
		return nil
	}
	return parallel.Each(ctx, image.Digests(), func(ctx context.Context, digest string) error {
		return place.VerifySignature(ctx, image.Name, digest, to.trusted)
	})
}
