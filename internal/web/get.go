package web

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/retry"
)

// Get passes the body at address to use, which may be called again after a fault.
func (c *Client) Get(ctx context.Context, address string, use func(body io.Reader, size int64) error) error {
	shown := redact.URLs(address)
	if u, err := url.Parse(address); err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return problem.New("%s is no HTTP or HTTPS URL", shown).Hint("correct it, or put the file beside the spec")
	}
	return retry.Do(ctx, "download "+shown, func() error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		if err != nil {
			return err
		}
		resp, err := (&http.Client{Transport: c}).Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			return problem.New("download %s: the server answered %s", shown, resp.Status).Hint("check the URL and the version in it, or set a mirror")
		}
		return use(resp.Body, resp.ContentLength)
	})
}
