package pipeline

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/releases"
)

// requestsAtOnce bounds the artifacts that are in flight to a registry.
const requestsAtOnce = 8

// tagged is an artifact with the name that it gets.
type tagged struct {
	name, tag string
	artifact  *images.Artifact
	// claims, if set, returns the attestations for one of the artifact's digests.
	claims func(digest string) []images.Attestation
}

// publish puts everything by digest, signs it and reads the signatures back.
// Only then does it tag, so that no tag is ever seen unsigned. The markers'
// tags go first: they guard whatever a killed run has tagged.
func publish(ctx context.Context, place *images.Place, key *images.Key, markers, all []tagged, move bool) error {
	seal := func(ctx context.Context, t tagged) error {
		group, ctx := errgroup.WithContext(ctx)
		put := sync.OnceValue(func() error { return place.Put(ctx, t.name, t.artifact) })
		group.Go(put)
		for _, digest := range t.artifact.Digests() {
			if key != nil {
				group.Go(func() error { return place.Sign(ctx, t.name, digest, key) })
			}
			if key != nil && t.claims != nil {
				group.Go(func() error {
					// The SBOM lists a base layer's files only if the push had to pull it.
					if t.artifact.HasRemoteLayers() && put() != nil {
						return put()
					}
					return place.Attest(ctx, t.name, digest, key, t.claims(digest))
				})
			}
		}
		return group.Wait()
	}
	// Two architectures' markers may be one artifact, with one tag for its signature.
	var distinct []tagged
	for _, t := range slices.Concat(all, markers) {
		if !slices.ContainsFunc(distinct, func(d tagged) bool { return d.name == t.name && d.artifact.Digest == t.artifact.Digest }) {
			distinct = append(distinct, t)
		}
	}
	err := each(ctx, distinct, func(ctx context.Context, t tagged) error {
		if t.name == releases.MarkerRepository {
			return seal(ctx, t)
		}
		return progress.Do(ctx, place.Verb()+" "+t.name, func(ctx context.Context) error { return seal(ctx, t) })
	})
	for _, batch := range [][]tagged{markers, all} {
		if err == nil {
			err = each(ctx, batch, func(ctx context.Context, t tagged) error { return place.Tag(ctx, t.name, t.tag, t.artifact, move) })
		}
	}
	return err
}

// survey asks a registry what it has while the checks run, and reports whether
// every tag is there already.
func survey(ctx context.Context, place *images.Place, all []tagged) bool {
	var missing atomic.Bool
	_ = each(ctx, all, func(ctx context.Context, t tagged) error {
		if !place.Survey(ctx, t.name, t.tag, t.artifact) {
			missing.Store(true)
		}
		return nil
	})
	return !missing.Load()
}

func each[T any](ctx context.Context, items []T, work func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce)
	for _, item := range items {
		group.Go(func() error { return work(ctx, item) })
	}
	return group.Wait()
}
