package images

import (
	"crypto/tls"
	"errors"
	"net/http"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/redact"
)

// ErrNoRepository is in the chain of an error about a push to a registry that makes no repositories by itself.
var ErrNoRepository = errors.New("is no repository, and the registry does not make one on a push")

// ErrDenied is in the chain of an error about what the login may not do.
var ErrDenied = errors.New("not allowed")

// ErrWithheld is in the chain of an error about a manifest that exists, but that a policy such as
// Harbor's "signed images only" keeps from being read.
var ErrWithheld = errors.New("is withheld by a policy of the registry")

// ErrIncomplete is in the chain of an error about a manifest that names something which the registry lacks.
var ErrIncomplete = errors.New("lacks a part of the manifest")

// The verbs of messages.
const (
	read = "read"
	push = "push to"
)

// explain turns a registry's refusal into an error with a hint, which is not retried.
// It returns any other error as it is, so that it is retried.
func (r *registry) explain(err error, verb, repository string) error {
	// Where plain HTTP is allowed it is tried too, and its refusal would hide the cause.
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return untrusted
	}
	refusal, ok := errors.AsType[*transport.Error](err)
	if !ok {
		if !r.plain && (errors.Is(err, http.ErrSchemeMismatch) || errors.As(err, new(tls.RecordHeaderError))) {
			return problem.New("%s does not speak TLS", r.host).Hint("pass --plain-http if you trust the network")
		}
		return err
	}
	detail := http.StatusText(refusal.StatusCode)
	var code transport.ErrorCode
	if len(refusal.Errors) > 0 {
		code = refusal.Errors[0].Code
		detail = redact.URLs(refusal.Errors[0].Message)
	}
	switch status := refusal.StatusCode; {
	case status == http.StatusNotFound && verb == read:
		return problem.New("%w", ErrMissing)
	case status == http.StatusPreconditionFailed && verb == read:
		return problem.New("%w: %s", ErrWithheld, detail)
	case status == http.StatusNotFound && code == transport.NameUnknownErrorCode:
		return problem.New("%s %w", repository, ErrNoRepository).Hint("create it in the registry, and run the command again")
	case status == http.StatusNotFound || status == http.StatusRequestedRangeNotSatisfiable || code == transport.BlobUploadInvalidErrorCode:
		return err // The upload's session was lost.
	case code == transport.ManifestBlobUnknownErrorCode:
		return problem.New("%s %w: %s", repository, ErrIncomplete, detail).Hint("a clean-up may have run meanwhile: run the command again")
	case code == transport.DigestInvalidErrorCode:
		return errors.Join(oci.ErrDamaged, err)
	case isDenial(err):
		return problem.New("%w to %s %s: %s", ErrDenied, verb, repository, detail).
			Hint("log in with `docker login %s`, as a user who has that right", r.host)
	}
	return problem.New("cannot %s %s: the registry answered %d, %s", verb, repository, refusal.StatusCode, detail).
		Hint("check the repository's settings in the registry")
}
