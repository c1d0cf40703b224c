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
	_, err := c.GetIfChanged(ctx, address, Validator{}, use)
	return err
}

// Validator is what a server can tell a version of a file by. The zero value matches none.
type Validator struct{ ETag, LastModified string }

func validatorOf(header http.Header) Validator {
	if tag := header.Get("ETag"); tag != "" {
		return Validator{ETag: tag}
	}
	// A file may change again within the second that it was fetched in.
	if header.Get("Last-Modified") == header.Get("Date") {
		return Validator{}
	}
	return Validator{LastModified: header.Get("Last-Modified")}
}

// GetIfChanged is Get, but does not call use if the server still has the known version. It returns the server's version.
func (c *Client) GetIfChanged(ctx context.Context, address string, known Validator, use func(body io.Reader, size int64) error) (Validator, error) {
	shown := redact.URLs(address)
	if u, err := url.Parse(address); err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return known, problem.New("%s is no HTTP or HTTPS URL", shown).Hint("correct it, or put the file beside the spec")
	}
	current := known
	err := retry.Do(ctx, "download "+shown, func() error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		if err != nil {
			return err
		}
		if known.ETag != "" {
			req.Header.Set("If-None-Match", known.ETag)
		}
		if known.LastModified != "" {
			req.Header.Set("If-Modified-Since", known.LastModified)
		}
		resp, err := (&http.Client{Transport: c}).Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if resp.StatusCode == http.StatusNotModified && known != (Validator{}) {
			return nil
		}
		if resp.StatusCode != http.StatusOK {
			return problem.New("download %s: the server answered %s", shown, resp.Status).Hint("check the URL and the version in it, or set a mirror")
		}
		current = validatorOf(resp.Header)
		return use(resp.Body, resp.ContentLength)
	})
	return current, err
}
