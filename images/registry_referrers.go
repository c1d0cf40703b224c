package images

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/caasrel/caasrel/images/oci"
)

// These requests are made by hand. The library rewrites the fallback tag for each
// referrer, which immutable tags refuse, and reads only the first page of a list.

// withoutReferrersAPI has the answers of registries, and of their proxies, that do not know the path.
var withoutReferrersAPI = []int{
	http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound,
	http.StatusMethodNotAllowed, http.StatusNotAcceptable, http.StatusNotImplemented,
}

var nextPage = regexp.MustCompile(`<([^>]+)>\s*;\s*rel="?next\b`)

// clientFor returns a client that is authorized for one action in a repository.
func (r *registry) clientFor(ctx context.Context, s *session, repository name.Repository, action string) (*http.Client, error) {
	scope := repository.Scope(action)
	if known, ok := s.clients.Load(scope); ok {
		return known.(*http.Client), nil
	}
	auth, err := r.credentials()
	if err != nil {
		return nil, err
	}
	authorized, err := transport.NewWithContext(ctx, repository.Registry, auth, transport.NewUserAgent(s.transport, userAgent), []string{scope})
	if err != nil {
		return nil, err
	}
	client := &http.Client{Transport: authorized}
	s.clients.Store(scope, client)
	return client, nil
}

func endpoint(repository name.Repository, kind, digest string) *url.URL {
	return &url.URL{Scheme: repository.Scheme(), Host: repository.RegistryStr(), Path: "/v2/" + repository.RepositoryStr() + "/" + kind + "/" + digest}
}

func (r *registry) listReferrers(ctx context.Context, image, digest string) (entries []v1.Descriptor, err error) {
	supported := false
	err = r.do(ctx, read, image, func(s *session, repository name.Repository) error {
		client, err := r.clientFor(ctx, s, repository, transport.PullScope)
		if err != nil {
			return err
		}
		entries = nil
		seen := map[string]bool{}
		for page := endpoint(repository, "referrers", digest); page != nil && !seen[page.String()]; {
			seen[page.String()] = true
			var index *v1.IndexManifest
			index, page, err = referrersPage(ctx, client, page)
			if err != nil || index == nil {
				return err
			}
			supported = true
			entries = append(entries, index.Manifests...)
		}
		return nil
	})
	if err == nil && !supported {
		return nil, errNoReferrersAPI
	}
	return entries, err
}

// referrersPage returns no index if the registry has no referrers API.
func referrersPage(ctx context.Context, client *http.Client, page *url.URL) (index *v1.IndexManifest, next *url.URL, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, page.String(), nil)
	if err != nil {
		return nil, nil, err
	}
	req.Header.Set("Accept", string(types.OCIImageIndex))
	resp, err := client.Do(req)
	if err != nil {
		return nil, nil, err
	}
	defer resp.Body.Close()
	if slices.Contains(withoutReferrersAPI, resp.StatusCode) {
		return nil, nil, nil
	}
	if err := transport.CheckError(resp, http.StatusOK); err != nil {
		return nil, nil, err
	}
	if !strings.HasPrefix(resp.Header.Get("Content-Type"), string(types.OCIImageIndex)) {
		return nil, nil, nil
	}
	index = &v1.IndexManifest{}
	if err := json.NewDecoder(io.LimitReader(resp.Body, oci.MaxDocument)).Decode(index); err != nil {
		return nil, nil, err
	}
	link := nextPage.FindStringSubmatch(resp.Header.Get("Link"))
	if link == nil {
		return index, nil, nil
	}
	next, err = page.Parse(link[1])
	if err != nil {
		return nil, nil, err
	}
	// A list never leads away from its registry.
	next.Scheme = page.Scheme
	next.Host = page.Host
	return index, next, nil
}

func (r *registry) putReferrer(ctx context.Context, image string, a *Artifact) error {
	return r.do(ctx, push, image, func(s *session, repository name.Repository) error {
		client, err := r.clientFor(ctx, s, repository, transport.PushScope)
		if err != nil {
			return err
		}
		req, err := http.NewRequestWithContext(ctx, http.MethodPut, endpoint(repository, "manifests", a.Digest()).String(), bytes.NewReader(a.Manifest))
		if err != nil {
			return err
		}
		req.Header.Set("Content-Type", string(a.MediaType))
		resp, err := client.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		return transport.CheckError(resp, http.StatusOK, http.StatusCreated, http.StatusAccepted)
	})
}
