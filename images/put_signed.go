package images

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// PutSigned is Put, with sign run at the same time. The store that sign gets delays each
// signature until the artifact is there, because some registries refuse a signature before it.
func (s *Store) PutSigned(ctx context.Context, name string, a *Artifact, sign func(context.Context, *Store) error) error {
	arrived := make(chan struct{})
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error {
		err := s.Put(running, name, a)
		if err == nil {
			close(arrived)
		}
		return err
	})
	// A failure to sign does not cancel the upload, so the next run need not repeat it.
	var signErr error
	group.Go(func() error {
		signErr = sign(running, &Store{gated{s.backend, arrived}, s.prefix})
		return nil
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return signErr
}

// gated is a backend that writes no manifest until a channel is closed, except by putAtOnce.
type gated struct {
	backend
	until <-chan struct{}
}

func (g gated) wait(ctx context.Context) error {
	select {
	case <-g.until:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (g gated) putManifest(ctx context.Context, name, reference string, a *Artifact) error {
	if err := g.wait(ctx); err != nil {
		return err
	}
	return g.backend.putManifest(ctx, name, reference, a)
}

func (g gated) putReferrer(ctx context.Context, name string, a *Artifact) error {
	if err := g.wait(ctx); err != nil {
		return err
	}
	return g.backend.putReferrer(ctx, name, a)
}
