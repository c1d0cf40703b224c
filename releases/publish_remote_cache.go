package releases

import (
	"context"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/cache"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/sbom"
)

// putCachePage pushes the new entries of the remote cache, by digest. It returns nil if nothing is new.
func (to Destination) putCachePage(ctx context.Context, draft *Draft) (*cache.Draft, error) {
	if to.RemoteCache == nil || to.Key == nil || draft.Record.DryRun {
		return nil, nil
	}
	page, err := to.RemoteCache.Draft(ctx, to.Key, draft.blobRepositories())
	if page == nil || err != nil {
		return nil, err
	}
	return page, to.Registry.Eager().PutArtifact(ctx, IndexRepository, page.Artifact, images.Signer{Key: to.Key})
}

// blobRepositories returns the repository in which each layer and each chunk of an RPM is stored, by digest.
func (d *Draft) blobRepositories() map[string]string {
	blobRepositories := map[string]string{}
	for _, blob := range d.storedFiles(d.Record.AllRPMs()) {
		blobRepositories[blob.Digest.String()] = IndexRepository
	}
	for _, image := range d.images() {
		for _, platform := range image.Images() {
			for _, layer := range platform.Layers {
				blobRepositories[layer.Digest.String()] = image.Name
			}
		}
	}
	return blobRepositories
}

// cacheLayers adds a new image's large files to the remote cache. A layer that fails is only left out.
func (s Signing) cacheLayers(ctx context.Context, entry Image, artifact *images.Artifact) {
	if s.RemoteCache == nil {
		return
	}
	describe := func(f store.File) error { return sbom.CacheDescription(s.Copies, f) }
	for _, made := range artifact.Images() {
		i := slices.IndexFunc(entry.Platforms, func(p Platform) bool { return p.Digest == made.Digest() })
		if i < 0 {
			continue
		}
		for _, f := range entry.Platforms[i].Files {
			if f.Size >= store.LargeFile && f.Layer >= 0 && f.Layer < len(made.Layers) {
				_ = oci.CacheLayer(ctx, s.Copies, made.Layers[f.Layer], f, describe)
			}
		}
	}
}
