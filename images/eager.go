package images

// The library asks whether a registry has a blob, and then uploads it in three requests. For a new
// signature or SBOM that is four round trips where two will do, and it has no option for that.

import (
	"bytes"
	"context"
	"net/http"
	"net/url"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// Eager returns the store for writing what the registry most likely lacks. It sends
// manifests and small blobs without asking first.
func (s *Store) Eager() *Store {
	answers, ok := s.backend.(*prefetched)
	if !ok {
		return s
	}
	return &Store{eager{answers}, s.prefix}
}

type eager struct{ *prefetched }

func (e eager) putManifest(ctx context.Context, name, reference string, a *Artifact) error {
	return e.putAtOnce(ctx, name, reference, a)
}

func (e eager) putBlob(ctx context.Context, name string, b Blob) error {
	// Many manifests share the empty configuration, so it is rarely new.
	if b.Size >= smallBlob || b.Size == int64(len("{}")) || b.MountSource != "" {
		return e.prefetched.putBlob(ctx, name, b)
	}
	data, err := b.Bytes(ctx)
	if err != nil {
		return err
	}
	if sent, err := e.uploadWhole(ctx, name, b.Digest.String(), data); sent || err != nil {
		return err
	}
	return e.prefetched.putBlob(ctx, name, b)
}

// uploadWhole is the distribution specification's monolithic upload. It sends nothing if the
// registry points to another host, since the library judges where that may be.
func (r *registry) uploadWhole(ctx context.Context, image, digest string, data []byte) (sent bool, err error) {
	err = r.do(ctx, push, image, func(s *session, repository name.Repository) error {
		authorized, err := r.clientFor(ctx, s, repository, transport.PushScope)
		if err != nil {
			return err
		}
		client := *authorized
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		uploads := endpoint(repository, "blobs", "uploads/")
		begun, err := send(ctx, &client, http.MethodPost, uploads, nil, http.StatusAccepted)
		if err != nil {
			return err
		}
		location, err := begun.Location()
		if err != nil || begun.StatusCode != http.StatusAccepted || location.Host != uploads.Host {
			return err
		}
		query := location.Query()
		query.Set("digest", digest)
		location.RawQuery = query.Encode()
		ended, err := send(ctx, &client, http.MethodPut, location, data, http.StatusCreated)
		sent = err == nil && ended.StatusCode == http.StatusCreated
		return err
	})
	return sent, err
}

// reply is a response whose body is closed.
type reply struct{ *http.Response }

// send fails unless the status is the wanted one, or a redirect.
func send(ctx context.Context, client *http.Client, method string, address *url.URL, body []byte, wanted int) (reply, error) {
	req, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	req.Header.Set("Content-Type", "application/octet-stream")
	resp, err := client.Do(req)
	if err != nil {
		return reply{}, err
	}
	defer resp.Body.Close()
	return reply{resp}, transport.CheckError(resp, wanted, http.StatusTemporaryRedirect, http.StatusPermanentRedirect)
}
