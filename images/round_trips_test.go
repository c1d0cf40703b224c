package images

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	ggcr "github.com/google/go-containerregistry/pkg/registry"

	"github.com/caasrel/caasrel/internal/problem"
)

// startLoggedRegistry returns a registry, and a function that lists its requests as "METHOD PATH".
func startLoggedRegistry(t *testing.T) (*Store, func() []string) {
	var mu sync.Mutex
	var seen []string
	next := ggcr.New(ggcr.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		mu.Lock()
		seen = append(seen, req.Method+" "+req.URL.Path)
		mu.Unlock()
		next.ServeHTTP(w, req)
	}))
	t.Cleanup(server.Close)
	store, err := Registry(server.Listener.Addr().String(), Network{})
	must(t, err)
	return store, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(seen)
	}
}

func TestARegistryIsPingedOnce(t *testing.T) {
	store, requests := startLoggedRegistry(t)
	for _, name := range []string{"one", "two"} {
		_, err := store.Resolve(t.Context(), name, "1")
		must(t, err)
		must(t, store.Put(t.Context(), name, testImage(t, "amd64")))
	}
	pings := slices.DeleteFunc(requests(), func(request string) bool { return request != "GET /v2/" })
	if len(pings) != 1 {
		t.Errorf("the registry was pinged %d times", len(pings))
	}
}

func TestASignatureWaitsForItsImage(t *testing.T) {
	store, requests := startLoggedRegistry(t)
	key, err := ThrowawayKey()
	must(t, err)
	sign := func(image *Artifact) func(context.Context, *Store) error {
		return func(ctx context.Context, store *Store) error { return store.Sign(ctx, "app", image.Digest(), key) }
	}
	manifests := func() []string {
		return slices.DeleteFunc(requests(), func(request string) bool { return !strings.HasPrefix(request, "PUT /v2/app/manifests/") })
	}

	broken := testImage(t, "arm64")
	broken.Layers[0].Open = func(context.Context) (io.ReadCloser, error) { return nil, problem.New("the layer is gone") }
	if err := store.PutSigned(t.Context(), "app", broken, sign(broken)); err == nil || len(manifests()) > 0 {
		t.Fatalf("an image with no layer gave %v, and wrote %q", err, manifests())
	}

	image := testImage(t, "amd64")
	must(t, store.PutSigned(t.Context(), "app", image, sign(image)))
	// The third is the signature's snapshot.
	got := manifests()
	if len(got) != 3 || got[0] != "PUT /v2/app/manifests/"+image.Digest() || !slices.Contains(got, "PUT /v2/app/manifests/"+SignatureTag(image.Digest())) {
		t.Errorf("the manifests were written as %q", got)
	}
}

func TestAnEagerStoreAsksNothingBeforeItWrites(t *testing.T) {
	store, requests := startLoggedRegistry(t)
	image := testImage(t, "amd64")
	must(t, store.Eager().Put(t.Context(), "app", image))
	for _, request := range requests() {
		if strings.HasPrefix(request, "HEAD ") || strings.HasPrefix(request, "PATCH ") {
			t.Errorf("it sent %s", request)
		}
	}
	whole, err := store.HasBlobs(t.Context(), "app", append([]Blob{image.Config}, image.Layers...))
	if must(t, err); !whole {
		t.Error("the registry lacks a blob")
	}
}

func TestAPrefetchedTagAnswersOnlyOnce(t *testing.T) {
	store, requests := startLoggedRegistry(t)
	store.Prefetch(t.Context(), "app", "1")
	asked := len(requests())
	current, err := store.Resolve(t.Context(), "app", "1")
	if must(t, err); current != "" || len(requests()) > asked {
		t.Fatalf("got %q, after the requests %q", current, requests())
	}

	image := testImage(t, "amd64")
	must(t, store.Put(t.Context(), "app", image))
	must(t, store.TagUnique(t.Context(), "app", "1", image))
	current, err = store.Resolve(t.Context(), "app", "1")
	if must(t, err); current != image.Digest() {
		t.Errorf("got %q, want the new image", current)
	}
}
