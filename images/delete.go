package images

import (
	"context"
	"errors"
	"net/http"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/caasrel/caasrel/internal/problem"
)

const remove = "delete from"

// ErrNoDeletion is in the chain of a registry's own answer that it will not delete something. An outage never is one.
var ErrNoDeletion = errors.New("refuses to delete")

// IsRefusal reports whether a registry has answered that it will not make a change.
func IsRefusal(err error) bool {
	return errors.Is(err, ErrNoDeletion) || errors.Is(err, ErrDenied) || isRefusedTag(err)
}

// Delete deletes a registry's manifest or tag. One that is gone already is no error.
// With a manifest go all tags on it, and some registries do the same for a tag.
func (s *Store) Delete(ctx context.Context, image, ref string) error {
	r, ok := s.backend.(*prefetched)
	if !ok {
		return problem.New("a folder %w %s", ErrNoDeletion, s.Reference(image, ref))
	}
	return r.do(ctx, remove, image, func(session *session, repository name.Repository) error {
		err := session.Delete(ctx, reference(repository, ref))
		switch status := statusOf(err); {
		case status == http.StatusNotFound:
			return nil
		case refusesTag(err) || isDenial(err) || status == http.StatusNotImplemented:
			return problem.New("the registry %w from %s: it answered %d, %s", ErrNoDeletion, repository.Name(), status, http.StatusText(status))
		}
		return err
	})
}

// Remove deletes a manifest, and then those of its tags that the registry has left on it.
func (s *Store) Remove(ctx context.Context, m Removal) error {
	if err := s.Delete(ctx, m.Repository, m.Digest); err != nil {
		return err
	}
	for _, tag := range m.Tags {
		current, err := s.Resolve(ctx, m.Repository, tag)
		if err == nil && current == m.Digest {
			err = s.Delete(ctx, m.Repository, tag)
		}
		if err != nil && !errors.Is(err, ErrWithheld) {
			return err
		}
	}
	return nil
}

// Forget drops all that the store remembers a registry to have, so that Put asks again.
func (s *Store) Forget() {
	r, ok := s.backend.(*prefetched)
	if !ok {
		return
	}
	r.answers.Clear()
	r.mountSources.Clear()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.current = nil
}
