package images

// The library pings a registry twice for each repository, and every other request waits for
// that. It has no option to share the answer, so this file replays it. With the registry 50 ms
// away, that saves a fresh runner three round trips after an edit, or 6% of its time.

import (
	"crypto/tls"
	"errors"
	"net/http"
	"sync"
)

// pingCache replays a registry's first answer to GET /v2/.
type pingCache struct {
	next http.RoundTripper
	// answers has a pingAnswer by URL.
	answers sync.Map
}

type pingAnswer struct {
	status int
	header http.Header
	err    error
}

// RoundTrip implements http.RoundTripper.
func (p *pingCache) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method != http.MethodGet || req.URL.Path != "/v2/" {
		return p.next.RoundTrip(req)
	}
	if known, ok := p.answers.Load(req.URL.String()); ok {
		answer := known.(pingAnswer)
		if answer.err != nil {
			return nil, answer.err
		}
		return &http.Response{StatusCode: answer.status, Header: answer.header.Clone(), Body: http.NoBody, Request: req}, nil
	}
	resp, err := p.next.RoundTrip(req)
	switch {
	case errors.As(err, new(tls.RecordHeaderError)):
		p.answers.Store(req.URL.String(), pingAnswer{err: err})
	case err == nil && (resp.StatusCode == http.StatusOK || resp.StatusCode == http.StatusUnauthorized):
		p.answers.Store(req.URL.String(), pingAnswer{status: resp.StatusCode, header: resp.Header.Clone()})
	}
	return resp, err
}
