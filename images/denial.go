package images

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// Some registries deny a read of what is not there. A denial alone never counts
// as "missing", since that would let a published name be given again.

// statusOf returns the status of a registry's refusal, and 0 for any other error.
func statusOf(err error) int {
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		return refusal.StatusCode
	}
	return 0
}

func isDenial(err error) bool {
	status := statusOf(err)
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

// askAsPusher repeats a denied read with a token to push and pull. Quay makes a
// repository only when such a token is asked for.
func (r *registry) askAsPusher(ctx context.Context, s *session, repository name.Repository, denial error, work request) error {
	if known, ok := s.asPusher.Load(repository.Name()); ok {
		return work(known.(*session), repository)
	}
	auth, err := r.credentials()
	if err != nil {
		return err
	}
	scopes := []string{repository.Scope(transport.PushScope)}
	authorized, err := transport.NewWithContext(ctx, repository.Registry, auth, transport.NewUserAgent(r, userAgent), scopes)
	if statusOf(err) != 0 {
		return denial // This user may only read.
	}
	if err != nil {
		return err
	}
	puller, err := remote.NewPuller(remote.WithTransport(authorized))
	if err != nil {
		return err
	}
	pushing := &session{Puller: puller, Pusher: s.Pusher}
	s.asPusher.Store(repository.Name(), pushing)
	return work(pushing, repository)
}

// askTagList settles a tag that was forbidden, as Artifactory may answer for a
// missing one. It needs no right to push.
func askTagList(ctx context.Context, s *session, repository name.Repository, tag string, denial error) error {
	tags, err := s.List(ctx, repository)
	switch {
	case err == nil && !slices.Contains(tags, tag):
		return &transport.Error{StatusCode: http.StatusNotFound}
	case err == nil || statusOf(err) != 0:
		return denial
	}
	return err
}
