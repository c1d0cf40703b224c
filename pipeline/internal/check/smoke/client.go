package smoke

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

// client talks to one server on loopback.
type client struct {
	base string
	http *http.Client
}

// refusal is an answer that is not a success.
type refusal struct {
	code    int
	message string
}

func (r *refusal) Error() string { return r.message }

// dial is the only way out, so that no redirect or flag leads off this machine.
func dial(ctx context.Context, network, address string) (net.Conn, error) {
	if host, _, _ := net.SplitHostPort(address); host != loopback {
		return nil, fmt.Errorf("%s is not on loopback", address)
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

func newClient(base string, config *tls.Config) client {
	return client{base, &http.Client{Transport: &http.Transport{DialContext: dial, TLSClientConfig: config}}}
}

// call sends body, if any, as a server-side apply.
func (c client) call(ctx context.Context, path string, body []byte) ([]byte, error) {
	if body != nil {
		return c.send(ctx, http.MethodPatch, path, body)
	}
	return c.send(ctx, http.MethodGet, path, nil)
}

// get decodes the JSON at path.
func (c client) get(ctx context.Context, path string, into any) error {
	data, err := c.call(ctx, path, nil)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func (c client) send(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/apply-patch+yaml")
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode < 300 {
		return data, err
	}
	var status struct{ Message string }
	if json.Unmarshal(data, &status) != nil || status.Message == "" {
		status.Message = resp.Status
		for line := range strings.Lines(string(data)) {
			if strings.HasPrefix(line, "[-]") { // A failed check of /readyz.
				status.Message += "; " + strings.TrimSuffix(strings.TrimSpace(line), ": reason withheld")
			}
		}
	}
	return nil, &refusal{resp.StatusCode, status.Message}
}

// patience is how long anything may take, with room for a busy machine.
const patience = 60 * time.Second

// eventually tries until it succeeds, and else returns the last error.
func eventually(ctx context.Context, try func(context.Context) error) error {
	for end := time.Now().Add(patience); ; {
		// A request that is with a dead leader hangs, where a new one would pass.
		attempt, cancel := context.WithTimeout(ctx, 3*time.Second)
		err := try(attempt)
		cancel()
		if err == nil || time.Now().After(end) {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(50 * time.Millisecond):
		}
	}
}
