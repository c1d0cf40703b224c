package images

import (
	"context"

	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
)

// Put writes an artifact by its digest. It sends only what the store lacks.
func (s *Store) Put(ctx context.Context, name string, a *Artifact) error {
	for _, child := range a.Children {
		if err := s.Put(ctx, name, child); err != nil {
			return err
		}
	}
	if err := s.putBlobs(ctx, name, a); err != nil {
		return err
	}
	return s.putManifest(ctx, name, a.Digest(), a)
}

func (s *Store) putBlobs(ctx context.Context, name string, a *Artifact) error {
	if a.MediaType.IsIndex() {
		return nil
	}
	var small, large []Blob
	for _, b := range append([]Blob{a.Config}, a.Layers...) {
		switch {
		case b.MediaType == types.DockerForeignLayer:
		case b.Size < largeBlob || b.MountSource == s.Repository(name):
			small = append(small, b)
		default:
			large = append(large, b)
		}
	}
	put := func(ctx context.Context, b Blob) error { return s.putBlob(ctx, name, b) }
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(1 + largeUploads)
	group.Go(func() error { return parallel.EachRequest(ctx, small, put) })
	for _, b := range large {
		group.Go(func() error { return put(ctx, b) })
	}
	return group.Wait()
}

// Large blobs compete for bandwidth, so few go at once. Small or mounted ones only wait for round trips.
const (
	largeBlob    = 1 << 20
	largeUploads = 4
)

// Tag points a tag at an artifact that was Put. It refuses to move a tag.
func (s *Store) Tag(ctx context.Context, name, tag string, a *Artifact) error {
	current, err := s.Resolve(ctx, name, tag)
	if err != nil || current == a.Digest() {
		return err
	}
	if current != "" {
		return TagTaken(s.Reference(name, tag), current)
	}
	return s.putManifest(ctx, name, tag, a)
}

// MoveTag points a tag at an artifact that was Put, whatever the tag stood for.
func (s *Store) MoveTag(ctx context.Context, name, tag string, a *Artifact) error {
	current, err := s.Resolve(ctx, name, tag)
	if err != nil || current == a.Digest() {
		return err
	}
	return s.putManifest(ctx, name, tag, a)
}

// TagUnique is Tag for a tag that nobody else can have set, and so saves a request.
func (s *Store) TagUnique(ctx context.Context, name, tag string, a *Artifact) error {
	return s.putManifest(ctx, name, tag, a)
}

// TagTaken is the refusal to move a tag.
func TagTaken(reference, current string) error {
	return problem.New("%s already stands for other content, %s", reference, current).Hint("a tag is never moved: bump the component, and build it again")
}

// Verb is the word for Put in progress messages.
func (s *Store) Verb() string {
	if s.prefix == "" {
		return "write"
	}
	return "push"
}
