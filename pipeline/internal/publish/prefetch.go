package publish

import (
	"context"
	"maps"
	"slices"

	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Prefetch starts to ask the registry for the components' images, and for what the remote cache knows of the locked files.
func (t *Target) Prefetch(ctx context.Context, components []*workspace.Component, locked []string) {
	if t.Cache.Remote != (store.NoRemote{}) {
		isHere := func(digest string) bool { _, cached := t.Cache.Get(digest); return cached }
		go t.RemoteCache.Prefetch(ctx, slices.DeleteFunc(locked, isHere))
	}
	if !t.pushes() {
		return
	}
	var all []workspace.Image
	for _, c := range components {
		all = append(all, c.Manifest.Images...)
	}
	go t.prefetchImages(ctx, all)
}

func (t *Target) prefetchImages(ctx context.Context, all []workspace.Image) {
	_ = parallel.Each(ctx, all, func(ctx context.Context, image workspace.Image) error {
		t.History.Registry.Prefetch(ctx, image.Name, image.Tag)
		return ctx.Err()
	})
}

// prefetch asks the registry what it has of the images as they were made, while the checks run.
func (p preparation) prefetch(ctx context.Context) {
	if !p.pushes() {
		return
	}
	_ = parallel.Each(ctx, slices.Collect(maps.Values(p.draft.Images)), func(ctx context.Context, image releases.DraftImage) error {
		p.History.Registry.PrefetchFor(ctx, image.Name, image.Tag, image.Artifact)
		return nil
	})
}
