package publish

import (
	"cmp"
	"context"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/cache"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmfile"
	"github.com/caasrel/caasrel/releases"
)

// Sign signs and publishes parts that were built with no key.
func Sign(ctx context.Context, p Parts) (*Published, error) {
	p.Registry = cmp.Or(p.Registry, process.Getenv(p.Env, "CAASREL_REGISTRY"), p.Workspace.Config.Registry)
	if p.Registry == "" {
		return nil, problem.Usage("there is no registry to publish to").Hint("pass --registry HOST/PATH")
	}
	if cosign, _ := p.keyLocations(p.Workspace, p.Env); cosign == "" || p.NoSign {
		return nil, problem.Usage("there is no key to sign the release with").Hint("pass --key")
	}
	to, err := p.destination(ctx, true)
	if err != nil {
		return nil, err
	}
	to.Named = to.Named || slices.ContainsFunc(p.Parts, func(part *releases.Release) bool { return part.Name != "" })
	to.Signs = true
	scratch, remove, err := safefile.Scratch()
	if err != nil {
		return nil, err
	}
	defer remove()
	// The user's cache is left out, since a spec's scripts may have written to it.
	copies := store.Open(ctx, scratch, scratch, false)
	var signer rpmfile.Signer
	if to.RPMKey != nil {
		signer = to.RPMKey
	}
	signRPM := func(ctx context.Context, fileName string, chunks []images.Blob) ([]images.Blob, error) {
		signed, err := rpmfile.Sign(ctx, copies, chunks, fileName, signer)
		if err == nil {
			rpmfile.CacheChunks(ctx, copies, chunks)
		}
		return signed, err
	}
	trusted := func() ([]*images.PublicKey, error) { return to.Trusted, nil }
	to.RemoteCache = &cache.Remote{Registry: to.Registry, Repository: releases.IndexRepository, Trusted: trusted}
	copies.Remote = to.RemoteCache
	published := &Published{Dir: to.Dir}
	to.Pushed = published.setPushed
	published.Record, err = releases.Sign(ctx, p.Parts, p.Name, releases.Signing{Destination: to, Copies: copies, SignRPM: signRPM})
	return published, err
}
