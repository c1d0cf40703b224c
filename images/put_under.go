package images

import (
	"context"

	"github.com/caasrel/caasrel/internal/parallel"
)

// PutBlob writes one blob, unless the store has it.
func (s *Store) PutBlob(ctx context.Context, name string, b Blob) error {
	return s.putBlob(ctx, name, b)
}

// PutUnder is Put and Tag for a tag that is made from the artifact's digest, and so can stand for nothing else.
func (s *Store) PutUnder(ctx context.Context, name, tag string, a *Artifact) error {
	var tagged bool
	err := parallel.Do(ctx, func(ctx context.Context) error { return s.putBlobs(ctx, name, a) }, func(ctx context.Context) (err error) {
		tagged, err = s.HasTag(ctx, name, tag)
		return err
	})
	if tagged || err != nil {
		return err
	}
	err = s.putManifest(ctx, name, tag, a)
	// Where tags are immutable, another job may have been quicker.
	if isRefusedTag(err) {
		if tagged, _ := s.HasTag(ctx, name, tag); tagged {
			return nil
		}
	}
	return err
}
