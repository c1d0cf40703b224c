package images

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/redact"
)

const (
	// maxSending bounds the uploads that send at once.
	maxSending = 4
	// cancelTimeout bounds the wait for a registry to drop the uploads that are not wanted.
	cancelTimeout = 3 * time.Second
	// sendingGrace lets a nearly finished upload end, since a registry drops that more cleanly than one that is cut off.
	sendingGrace = time.Second
)

// Uploads sends blobs to a registry ahead of Put, without committing them. Nobody
// can read such a blob until Put commits it. After any fault, Put sends the blob as usual.
type Uploads struct {
	registry *registry
	// ctx outlives the caller's, so that an interrupted run can still cancel its uploads.
	ctx   context.Context
	abort context.CancelFunc
	slots chan struct{}
	// stopped keeps further uploads from starting, after a fault or Close.
	stopped atomic.Bool
	running sync.WaitGroup
	// pending has a *pendingUpload by digest.
	pending sync.Map
}

type pendingUpload struct {
	image string
	// sent is closed once the fields below are set.
	sent   chan struct{}
	client *http.Client
	// location is nil unless the registry has an open upload.
	location *url.URL
	err      error
	// claimed is set by the one Put that may commit it, and committed once that has.
	claimed, committed atomic.Bool
}

// errNotSent is for a blob that is left to Put, with no fault to report.
var errNotSent = errors.New("not sent ahead")

// BeginUploads lets blobs be sent ahead to a registry. It returns nil for a layout.
// Call it before any Put, and Close the result.
func (s *Store) BeginUploads(ctx context.Context) *Uploads {
	prefetch, ok := s.backend.(*prefetched)
	if !ok {
		return nil
	}
	u := &Uploads{registry: prefetch.backend.(*registry), slots: make(chan struct{}, maxSending)}
	u.ctx, u.abort = context.WithCancel(context.WithoutCancel(ctx))
	u.registry.uploads = u
	return u
}

// Start sends a blob for an image in the background, unless the registry has it.
func (u *Uploads) Start(image string, b Blob) {
	upload := &pendingUpload{image: image, sent: make(chan struct{}), err: errNotSent}
	if _, started := u.pending.LoadOrStore(b.Digest, upload); started {
		return
	}
	u.running.Go(func() {
		defer close(upload.sent)
		u.slots <- struct{}{}
		defer func() { <-u.slots }()
		if u.stopped.Load() {
			return
		}
		upload.err = u.send(upload, b)
		if upload.err != nil && !errors.Is(upload.err, errNotSent) {
			u.stopped.Store(true)
		}
	})
}

func (u *Uploads) send(upload *pendingUpload, b Blob) error {
	r := u.registry
	var repository name.Repository
	err := r.once(u.ctx, push, upload.image, func(s *session, opened name.Repository) (err error) {
		repository = opened
		upload.client, err = r.clientFor(u.ctx, s, repository, transport.PushScope)
		return err
	})
	if err != nil {
		return err
	}
	return upload.send(u.ctx, repository, b)
}

func (p *pendingUpload) send(ctx context.Context, repository name.Repository, b Blob) error {
	// Put deals with a blob that is there, and with a registry that does not say.
	if _, err := p.ask(ctx, http.MethodHead, endpoint(repository, "blobs", b.Digest.String()), nil); statusOf(err) != http.StatusNotFound {
		if err == nil || statusOf(err) != 0 {
			return errNotSent
		}
		return err
	}
	var err error
	p.location, err = p.ask(ctx, http.MethodPost, endpoint(repository, "blobs", "uploads/"), nil)
	if err != nil {
		return err
	}
	if p.location == nil {
		return errNotSent
	}
	next, err := p.ask(ctx, http.MethodPatch, p.location, &b)
	if err != nil {
		return err
	}
	if next == nil {
		return errNotSent
	}
	p.location = next
	return nil
}

// ask makes one request, and returns the location that the answer names, if that is on the same host.
func (p *pendingUpload) ask(ctx context.Context, method string, address *url.URL, content *Blob) (*url.URL, error) {
	req, err := http.NewRequestWithContext(ctx, method, address.String(), nil)
	if err != nil {
		return nil, err
	}
	if content != nil {
		req.ContentLength = content.Size
		req.GetBody = func() (io.ReadCloser, error) { return content.Open(ctx) }
		if req.Body, err = req.GetBody(); err != nil {
			return nil, err
		}
	}
	req.Header.Set("Content-Type", "application/octet-stream")
	// A redirect is a fault here: Put knows which ones may be followed.
	client := http.Client{Transport: p.client.Transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if err := transport.CheckError(resp, successes[method]...); err != nil {
		return nil, err
	}
	if next, err := resp.Location(); err == nil && next.Host == address.Host && next.Scheme == address.Scheme {
		return next, nil
	}
	return nil, nil
}

var successes = map[string][]int{
	http.MethodHead:   {http.StatusOK},
	http.MethodPost:   {http.StatusAccepted},
	http.MethodPatch:  {http.StatusAccepted, http.StatusNoContent, http.StatusCreated},
	http.MethodPut:    {http.StatusCreated},
	http.MethodDelete: {http.StatusNoContent, http.StatusAccepted, http.StatusOK},
}

// commit reports whether a blob was sent ahead for an image, and is now in the registry. u may be nil.
func (u *Uploads) commit(ctx context.Context, image string, b Blob) bool {
	if u == nil {
		return false
	}
	value, _ := u.pending.Load(b.Digest)
	upload, ok := value.(*pendingUpload)
	if !ok || upload.image != image || upload.claimed.Swap(true) {
		return false
	}
	err := upload.commit(ctx, b)
	if err == nil {
		upload.committed.Store(true)
		return true
	}
	if ctx.Err() == nil && !errors.Is(err, errNotSent) {
		repository := u.registry.prefix + image
		cause := u.registry.explain(err, push, repository)
		progress.Notef(ctx, "%s %s: %s; sending the blob again", push, repository, redact.URLs(cause.Error()))
	}
	return false
}

func (p *pendingUpload) commit(ctx context.Context, b Blob) error {
	select {
	case <-p.sent:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if p.err != nil {
		return p.err
	}
	address := *p.location
	query := address.Query()
	query.Set("digest", b.Digest.String())
	address.RawQuery = query.Encode()
	_, err := p.ask(ctx, http.MethodPut, &address, nil)
	return err
}

// Close cancels the uploads that were not committed. A registry that does not
// hear of it drops them in its own time.
func (u *Uploads) Close() {
	u.stopped.Store(true)
	grace := time.AfterFunc(sendingGrace, u.abort)
	u.running.Wait()
	grace.Stop()
	u.abort()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), cancelTimeout)
	defer cancel()
	var cancelling sync.WaitGroup
	for _, value := range u.pending.Range {
		if upload := value.(*pendingUpload); upload.location != nil && !upload.committed.Load() {
			cancelling.Go(func() { _, _ = upload.ask(ctx, http.MethodDelete, upload.location, nil) })
		}
	}
	cancelling.Wait()
}
