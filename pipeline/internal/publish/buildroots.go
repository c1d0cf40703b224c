package publish

import (
	"context"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/pipeline/internal/read/published"
	"github.com/caasrel/caasrel/releases"
)

// addRootCopies has the registry keep the image and the RPMs that a new build was made with, so that
// it can be built again when their origin has dropped them.
func (p preparation) addRootCopies(ctx context.Context, build *published.Build) error {
	if build.Root == nil || p.packed(build).Environment.BuildRoot == "" || build.Match != nil || p.DryRun || p.History.Registry == nil || p.draft.Record.RPMsApart {
		return nil
	}
	lock := build.Root.Lock
	image, err := p.Sources.RootImage(ctx, build.Root.Image, lock.Arch)
	if err != nil {
		return err
	}
	var blobs []images.Blob
	if index, cached := p.Cache.Get(lock.Image); cached && lock.Image != image.Digest() {
		blobs = append(blobs, oci.FromCache(p.Cache, "", index))
	}
	blobs = append(blobs, oci.InMemory("", image.Manifest), oci.InMemory("", image.RawConfig))
	for _, layer := range image.Layers {
		blobs = append(blobs, layer.Cached(p.Cache))
	}
	p.addCopy(releases.RootCopyKey(lock.Image, lock.Arch), blobs...)
	rpms, err := parallel.Map(ctx, lock.RPMs, p.Sources.RootRPM)
	for i := 0; err == nil && i < len(rpms); i++ {
		p.addCopy(rpms[i].Digest, oci.FromCache(p.Cache, "", rpms[i]))
	}
	return err
}

func (p preparation) addCopy(key string, blobs ...images.Blob) {
	if !slices.ContainsFunc(p.draft.Bases, func(base releases.Base) bool { return base.Digest == key }) {
		p.draft.Bases = append(p.draft.Bases, releases.Base{Digest: key, Image: releases.IndexRepository, Documents: blobs})
	}
}
