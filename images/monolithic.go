package images

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync/atomic"
)

// monolithic sends a small blob with the PUT that commits it, as the distribution
// specification allows. The library always sends a PATCH first, which costs a round
// trip, and a registry more work than the blob itself.
type monolithic struct{ next http.RoundTripper }

// heldBlob is the content that a PATCH would have sent.
type heldBlob = atomic.Pointer[[]byte]

type heldBlobKey struct{}

// inOneRequest marks the context of one small blob's upload.
func inOneRequest(ctx context.Context) context.Context {
	return context.WithValue(ctx, heldBlobKey{}, new(heldBlob))
}

// RoundTrip implements http.RoundTripper.
func (m monolithic) RoundTrip(req *http.Request) (*http.Response, error) {
	held, small := req.Context().Value(heldBlobKey{}).(*heldBlob)
	switch {
	case small && req.Method == http.MethodPatch:
		return holdBack(req, held)
	case small && req.Method == http.MethodPut && held.Load() != nil:
		return m.next.RoundTrip(withBody(req, *held.Load()))
	}
	return m.next.RoundTrip(req)
}

// holdBack keeps a PATCH's content, and answers that the upload goes on at the same address.
func holdBack(req *http.Request, held *heldBlob) (*http.Response, error) {
	defer req.Body.Close()
	content, err := io.ReadAll(req.Body)
	if err != nil {
		return nil, err
	}
	held.Store(&content)
	header := http.Header{"Location": {req.URL.String()}}
	return &http.Response{StatusCode: http.StatusAccepted, Header: header, Body: http.NoBody, Request: req}, nil
}

func withBody(req *http.Request, content []byte) *http.Request {
	whole := req.Clone(req.Context())
	whole.ContentLength = int64(len(content))
	whole.Body = io.NopCloser(bytes.NewReader(content))
	whole.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	return whole
}
