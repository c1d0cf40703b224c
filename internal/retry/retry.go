// Package retry tries again what a network may have spoilt, within bounds, and
// shows each retry.
package retry

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"syscall"
	"time"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/redact"
)

// Bounds on retries. The wait doubles each time, unless the server names one.
const (
	maxAttempts = 6
	firstWait   = 200 * time.Millisecond
	maxWait     = time.Minute
)

// BusyError is a server's "try later", or its silence.
type BusyError struct {
	Cause string
	After time.Duration
}

func (e *BusyError) Error() string { return e.Cause }

// Do runs attempt until it succeeds, fails for good, or has had its tries.
// An error that is a *problem.Error is final.
func Do(ctx context.Context, what string, attempt func() error) error {
	for n, wait := 1, firstWait; ; n, wait = n+1, 2*wait {
		err := attempt()
		if err == nil {
			return nil
		} else if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if final, ok := errors.AsType[*problem.Error](err); ok {
			return final
		}
		cause, hint, attempts := diagnose(err)
		if n >= attempts {
			return problem.New("%s: %s", what, cause).Hint("%s", hint)
		}
		pause := wait
		if busy, ok := errors.AsType[*BusyError](err); ok {
			pause = min(max(wait, busy.After), maxWait)
		}
		progress.Notef(ctx, "%s: %s; retrying in %s (%d of %d)", what, cause, pause.Round(100*time.Millisecond), n, attempts-1)
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

// diagnose words an error, and says how many attempts it is worth.
func diagnose(err error) (cause, hint string, attempts int) {
	const later = "run the command again later; it finishes what is missing"
	if busy, ok := errors.AsType[*BusyError](err); ok {
		return busy.Cause, later, maxAttempts
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return untrusted.Err.Error(), "pass the authority's certificate with --ca-file", 1
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return "cannot find the host " + dns.Name, "check the name and the network, or set a mirror", 2
	}
	if errors.Is(err, syscall.ECONNREFUSED) {
		return "connection refused", "check the address, and that the server is running", 3
	}
	return redact.URLs(err.Error()), later, maxAttempts
}
