package images

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// PutSigned is Put, with sign run beside it. The place that sign gets holds back each
// manifest until the artifact is there, since some registries refuse a signature before it.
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
	// A failure to sign leaves the artifact to arrive, as it would have before it.
	var signErr error
	group.Go(func() error {
		signErr = sign(running, &Store{heldBack{s.backend, arrived}, s.prefix})
		return nil
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return signErr
}

// heldBack is a backend that writes no manifest until a channel is closed.
type heldBack struct {
	backend
	until <-chan struct{}
}

func (h heldBack) wait(ctx context.Context) error {
	select {
	case <-h.until:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (h heldBack) putManifest(ctx context.Context, name, reference string, a *Artifact) error {
	if err := h.wait(ctx); err != nil {
		return err
	}
	return h.backend.putManifest(ctx, name, reference, a)
}

func (h heldBack) putReferrer(ctx context.Context, name string, a *Artifact) error {
	if err := h.wait(ctx); err != nil {
		return err
	}
	return h.backend.putReferrer(ctx, name, a)
}
