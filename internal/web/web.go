// Package web is how caasrel uses the network: every wait is bounded, and every
// retry is shown.
package web

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/retry"
	"github.com/caasrel/caasrel/internal/textfile"
)

// DefaultTimeout is how long a connection may be silent.
const DefaultTimeout = 30 * time.Second

// Options are the user's settings for the network.
type Options struct {
	// CAFiles hold authorities to trust besides the system's.
	CAFiles []string
	// PlainHTTP allows registries without TLS beyond loopback.
	PlainHTTP bool
	// Offline refuses every request.
	Offline bool
	Timeout time.Duration
}

// Client is an http.RoundTripper that gives up on a silent connection, and turns
// a server's "try later" into an error that retry.Do understands.
type Client struct {
	Options
	inner *http.Transport
}

// New returns a client.
func New(opts Options) (*Client, error) {
	if opts.Timeout <= 0 {
		opts.Timeout = DefaultTimeout
	}
	inner := http.DefaultTransport.(*http.Transport).Clone()
	inner.MaxIdleConnsPerHost, inner.WriteBufferSize = 32, 64<<10
	inner.DisableCompression = true // A .tar.gz must arrive as it was published.
	if len(opts.CAFiles) > 0 {
		pool, err := x509.SystemCertPool()
		if err != nil {
			pool = x509.NewCertPool()
		}
		for _, file := range opts.CAFiles {
			if pem, err := textfile.ReadRaw(file); err != nil || !pool.AppendCertsFromPEM(pem) {
				return nil, problem.In(file, "holds no certificate that can be read").Hint("pass a PEM file to --ca-file")
			}
		}
		inner.TLSClientConfig = &tls.Config{RootCAs: pool, MinVersion: tls.VersionTLS12}
	}
	return &Client{opts, inner}, nil
}

// IsLoopback reports whether a host, with or without a port, names this machine.
func IsLoopback(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return strings.EqualFold(host, "localhost") || net.ParseIP(strings.Trim(host, "[]")).IsLoopback()
}

// RoundTrip implements http.RoundTripper.
func (c *Client) RoundTrip(req *http.Request) (*http.Response, error) {
	if c.Offline {
		return nil, problem.New("--offline forbids asking %s", req.URL.Host).Hint("run `caasrel lock` while online, or set a mirror folder")
	}
	ctx, cancel := context.WithCancelCause(req.Context())
	timer := time.AfterFunc(c.Timeout, func() { cancel(&retry.BusyError{Cause: req.URL.Host + " was silent for " + c.Timeout.String()}) })
	stop := func() { timer.Stop(); cancel(nil) }
	alive := func() { timer.Reset(c.Timeout) }
	if req = req.WithContext(ctx); req.Body != nil && req.Body != http.NoBody {
		req.Body = &watched{req.Body, ctx, alive, func() {}}
	}
	resp, err := c.inner.RoundTrip(req)
	if err != nil {
		err = causeOf(ctx, err)
		stop()
		return nil, err
	}
	resp.Body = &watched{resp.Body, ctx, alive, stop}
	if code := resp.StatusCode; code == http.StatusTooManyRequests || code == http.StatusRequestTimeout || code >= 500 && code != http.StatusNotImplemented {
		detail, _ := io.ReadAll(io.LimitReader(resp.Body, 200))
		_ = resp.Body.Close()
		cause := strings.Join(strings.Fields(req.URL.Host+" answered "+resp.Status+" "+string(detail)), " ")
		return nil, &retry.BusyError{Cause: cause, After: retryAfter(resp.Header.Get("Retry-After"))}
	}
	return resp, nil
}

func causeOf(ctx context.Context, err error) error {
	if err != nil && err != io.EOF && ctx.Err() != nil { //nolint:errorlint // io.EOF is never wrapped by a reader
		return context.Cause(ctx)
	}
	return err
}

func retryAfter(header string) time.Duration {
	if at, err := http.ParseTime(header); err == nil {
		return time.Until(at)
	}
	seconds, _ := strconv.Atoi(header)
	return time.Duration(seconds) * time.Second
}

// watched is a body whose every read shows that the connection is alive.
type watched struct {
	io.ReadCloser
	ctx           context.Context
	alive, closed func()
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.ReadCloser.Read(p)
	w.alive()
	return n, causeOf(w.ctx, err)
}

func (w *watched) Close() error {
	defer w.closed()
	return w.ReadCloser.Close()
}
