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

// Some registries answer 401 or 403 for what is not there. A denial alone never
// counts as "missing", because a published tag could then be overwritten.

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

// retryAsPusher repeats a denied read with a token to push and pull. Quay makes a
// repository only when such a token is asked for.
func (r *registry) retryAsPusher(ctx context.Context, s *session, repository name.Repository, denial error, work request) error {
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

// checkTagList finds out whether a forbidden tag is only missing, since Artifactory
// may answer 403 for both. It needs no right to push.
func checkTagList(ctx context.Context, s *session, repository name.Repository, tag string, denial error) error {
	tags, err := s.List(ctx, repository)
	switch {
	case err == nil && !slices.Contains(tags, tag):
		return &transport.Error{StatusCode: http.StatusNotFound}
	case err == nil || statusOf(err) != 0:
		return denial
	}
	return err
}

// refusedTag is a registry's own answer that it will not set a tag. An outage never is one.
type refusedTag struct{ error }

func (r refusedTag) Unwrap() error { return r.error }

// refusesTag knows the statuses by which registries say that a tag cannot change.
func refusesTag(err error) bool {
	refusal, ok := errors.AsType[*transport.Error](err)
	if !ok {
		return false
	}
	lacksBlob := slices.ContainsFunc(refusal.Errors, func(d transport.Diagnostic) bool {
		return d.Code == transport.ManifestBlobUnknownErrorCode || d.Code == transport.BlobUnknownErrorCode
	})
	statuses := []int{http.StatusBadRequest, http.StatusForbidden, http.StatusMethodNotAllowed, http.StatusConflict, http.StatusPreconditionFailed}
	return !lacksBlob && slices.Contains(statuses, refusal.StatusCode)
}

func isRefusedTag(err error) bool { return errors.As(err, new(refusedTag)) }
