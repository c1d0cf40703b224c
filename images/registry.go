package images

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/retry"
	"github.com/caasrel/caasrel/internal/web"
)

// Network says how registries are reached. The zero value is fit for most.
type Network = web.Options

// Host returns the host of HOST/PATH.
func Host(address string) string {
	host, _, _ := strings.Cut(address, "/")
	return host
}

// Split takes an image reference apart, with Docker's defaults.
func Split(reference string) (host, repository, tagOrDigest string, err error) {
	ref, err := name.ParseReference(reference)
	if err != nil {
		return "", "", "", problem.New("%q is no image reference", redact.URLs(reference)).Hint("write it as HOST/NAME:TAG")
	}
	return ref.Context().RegistryStr(), ref.Context().RepositoryStr(), ref.Identifier(), nil
}

// Registry returns the store at HOST/PATH. Credentials come from the Docker
// configuration and its helpers.
func Registry(address string, network Network) (*Store, error) {
	address = strings.TrimSuffix(address, "/")
	if strings.Contains(address, "@") {
		return nil, problem.Usage("a registry's address cannot hold a user or a password").Hint("log in with `docker login`, and pass HOST/PATH")
	}
	host := Host(address)
	_, err := name.NewRepository(address + "/image")
	if err != nil || strings.Contains(address, "://") || host != "localhost" && !strings.ContainsAny(host, ".:") {
		return nil, problem.Usage("%q is no registry address", address).Hint("write it as registry.example.com/caas, in lower case and without https://")
	}
	client, err := web.New(network)
	if err != nil {
		return nil, err
	}
	r := &registry{prefix: address + "/", host: host, client: client, plain: client.PlainHTTP || web.IsLoopback(host)}
	r.credentials = sync.OnceValues(r.lookUpCredentials)
	return &Store{&prefetched{registry: r}, r.prefix}, nil
}

type registry struct {
	prefix, host string
	client       *web.Client
	plain        bool
	credentials  func() (authn.Authenticator, error)

	mu      sync.Mutex
	current *session
	// mountSources maps a digest to a repository that has the blob, so that it is uploaded only once.
	mountSources sync.Map
}

// session holds the library's authorized clients. They cache a failed login too, so a retry starts a new session.
type session struct {
	*remote.Puller
	*remote.Pusher
	transport http.RoundTripper
	// asPusher has, by repository, a session that reads with a token to push.
	asPusher sync.Map
	// clients has, by scope, a client for the requests that the library does not make.
	clients sync.Map
}

// request is one operation on a repository.
type request func(*session, name.Repository) error

const userAgent = "caasrel"

// openBlobs bounds the downloads in flight. Most are small documents, which would queue behind the library's four.
const openBlobs = 32

func (r *registry) lookUpCredentials() (authn.Authenticator, error) {
	target, err := name.NewRegistry(r.host)
	if err != nil {
		return nil, err
	}
	auth, err := authn.DefaultKeychain.Resolve(target)
	if err != nil {
		// A helper's output may hold the secret itself.
		cause, _, _ := strings.Cut(err.Error(), ", out:")
		return nil, problem.New("cannot get the credentials for %s: %s", r.host, cause).
			Hint("check the credential helper and the entries in the Docker configuration, config.json")
	}
	return auth, nil
}

// RoundTrip keeps the library from falling back to plain HTTP on private addresses.
func (r *registry) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme == "http" && req.URL.Host == r.host && !r.plain {
		return nil, errors.New("plain HTTP is not allowed")
	}
	return r.client.RoundTrip(req)
}

func (r *registry) session() (*session, error) {
	auth, err := r.credentials()
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current != nil {
		return r.current, nil
	}
	transport := &pingCache{next: r}
	// The library's own retries are silent and ignore Retry-After.
	opts := []remote.Option{
		remote.WithAuth(auth), remote.WithTransport(transport), remote.WithUserAgent(userAgent), remote.WithRetryStatusCodes(),
		remote.WithRetryPredicate(func(error) bool { return false }), remote.WithRetryBackoff(remote.Backoff{Steps: 1}),
		remote.WithJobs(openBlobs),
	}
	puller, err := remote.NewPuller(opts...)
	if err != nil {
		return nil, err
	}
	pusher, err := remote.NewPusher(opts...)
	if err != nil {
		return nil, err
	}
	r.current = &session{Puller: puller, Pusher: pusher, transport: transport}
	return r.current, nil
}

// once makes one attempt at a request.
func (r *registry) once(ctx context.Context, verb, image string, work request) error {
	var opts []name.Option
	if r.plain {
		opts = append(opts, name.Insecure)
	}
	repository, err := name.NewRepository(r.prefix+image, opts...)
	if err != nil {
		return problem.New("%q is no repository name", r.prefix+image).Hint("use lower-case letters, digits, and . _ - /")
	}
	s, err := r.session()
	if err != nil {
		return err
	}
	err = work(s, repository)
	if verb == read && isDenial(err) {
		err = r.retryAsPusher(ctx, s, repository, err, work)
	}
	err = r.explain(err, verb, repository.Name())
	if err != nil && !errors.Is(err, ErrMissing) && !errors.Is(err, ErrWithheld) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.current == s {
			r.current = nil
		}
	}
	return err
}

// do is once with retries.
func (r *registry) do(ctx context.Context, verb, image string, work request) error {
	return retry.Do(ctx, verb+" "+r.prefix+image, func() error { return r.once(ctx, verb, image, work) })
}

func reference(repository name.Repository, tagOrDigest string) name.Reference {
	if isDigest(tagOrDigest) {
		return repository.Digest(tagOrDigest)
	}
	return repository.Tag(tagOrDigest)
}

func (r *registry) manifest(ctx context.Context, image, ref string) (raw []byte, err error) {
	err = r.do(ctx, read, image, func(s *session, repository name.Repository) error {
		d, err := s.Get(ctx, reference(repository, ref))
		if err == nil {
			raw = d.Manifest
		}
		if statusOf(err) == http.StatusForbidden && !isDigest(ref) {
			return checkTagList(ctx, s, repository, ref, err)
		}
		return err
	})
	return raw, err
}

func (r *registry) probeManifest(ctx context.Context, image, ref string) error {
	return r.do(ctx, read, image, func(s *session, repository name.Repository) error {
		_, err := s.Head(ctx, reference(repository, ref))
		if statusOf(err) == http.StatusForbidden && !isDigest(ref) {
			return checkTagList(ctx, s, repository, ref, err)
		}
		return err
	})
}

func (r *registry) tags(ctx context.Context, image string) (tags []string, err error) {
	err = r.do(ctx, read, image, func(s *session, repository name.Repository) (err error) {
		tags, err = s.List(ctx, repository)
		return err
	})
	return tags, err
}

// blob makes one attempt: only the reader of the stream can start it again.
func (r *registry) blob(ctx context.Context, image, digest string) (body io.ReadCloser, err error) {
	err = r.once(ctx, read, image, func(s *session, repository name.Repository) error {
		layer, err := s.Layer(ctx, repository.Digest(digest))
		if err == nil {
			body, err = layer.Compressed()
		}
		return err
	})
	if errors.Is(err, ErrMissing) {
		err = lostBlob(r.prefix + image + "@" + digest)
	}
	return body, err
}

// probeBlob checks that a blob is there, without reading it.
func (r *registry) probeBlob(ctx context.Context, image, digest string) error {
	return r.do(ctx, read, image, func(s *session, repository name.Repository) error {
		layer, err := s.Layer(ctx, repository.Digest(digest))
		if err == nil {
			_, err = layer.Size()
		}
		return err
	})
}

func (r *registry) putBlob(ctx context.Context, image string, b Blob) error {
	if mountSource, ok := r.mountSources.Load(b.Digest); ok {
		b.MountSource = mountSource.(string)
	}
	return r.do(ctx, push, image, func(s *session, repository name.Repository) error {
		layer, err := partial.CompressedToLayer(upload{b, ctx})
		if err != nil {
			return err
		}
		if mountSource, err := name.NewRepository(b.MountSource); err == nil && mountSource.RegistryStr() == repository.RegistryStr() {
			layer = &remote.MountableLayer{Layer: layer, Reference: mountSource.Digest(b.Digest.String())}
		}
		err = s.Upload(ctx, repository, layer)
		if err == nil {
			r.mountSources.Store(b.Digest, r.prefix+image)
		} else if errors.Is(r.explain(err, push, ""), oci.ErrDamaged) {
			// Find out whether the bytes were damaged on this machine or in transit.
			if local := b.CopyTo(ctx, io.Discard); local != nil {
				return local
			}
		}
		return err
	})
}

func (r *registry) putManifest(ctx context.Context, image, ref string, a *Artifact) error {
	return r.writeManifest(ctx, image, ref, a, isDigest(ref))
}

func (r *registry) putAtOnce(ctx context.Context, image, ref string, a *Artifact) error {
	return r.writeManifest(ctx, image, ref, a, false)
}

func (r *registry) writeManifest(ctx context.Context, image, ref string, a *Artifact, askFirst bool) error {
	refused := false
	err := r.do(ctx, push, image, func(s *session, repository name.Repository) error {
		if askFirst {
			// Writing a digest again does no harm, so a denied or withheld HEAD counts as missing here.
			_, err := s.Head(ctx, repository.Digest(ref))
			if status := statusOf(err); status != http.StatusNotFound && status != http.StatusPreconditionFailed && !isDenial(err) {
				return err
			}
		}
		err := s.Put(ctx, reference(repository, ref), rawManifest{a})
		refused = !isDigest(ref) && refusesTag(err)
		return err
	})
	if err != nil && refused {
		return refusedTag{err}
	}
	return err
}

// rawManifest and upload adapt to the library's interfaces.
type rawManifest struct{ a *Artifact }

func (m rawManifest) RawManifest() ([]byte, error)        { return m.a.Manifest, nil }
func (m rawManifest) MediaType() (types.MediaType, error) { return m.a.MediaType, nil }

type upload struct {
	b   Blob
	ctx context.Context
}

func (u upload) Digest() (v1.Hash, error)            { return u.b.Digest, nil }
func (u upload) Size() (int64, error)                { return u.b.Size, nil }
func (u upload) MediaType() (types.MediaType, error) { return u.b.MediaType, nil }

func (u upload) Compressed() (io.ReadCloser, error) {
	body, err := u.b.Open(u.ctx)
	if err != nil {
		return nil, err
	}
	progress.Expect(u.ctx, u.b.Size)
	return struct {
		io.Reader
		io.Closer
	}{io.TeeReader(body, progress.Meter{Ctx: u.ctx}), body}, nil
}
