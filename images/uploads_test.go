package images

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	ggcr "github.com/google/go-containerregistry/pkg/registry"

	"github.com/caasrel/caasrel/images/oci"
)

// uploadServer is a registry that notes the requests about uploads, and fails the first with one method.
type uploadServer struct {
	next    http.Handler
	mu      sync.Mutex
	failing string
	methods []string
}

func (s *uploadServer) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if strings.Contains(req.URL.Path, "/uploads/") {
		s.methods = append(s.methods, req.Method)
	}
	if req.Method == s.failing {
		s.failing = ""
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	s.next.ServeHTTP(w, req)
}

func (s *uploadServer) expect(t *testing.T, want string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if got := strings.Join(s.methods, " "); got != want {
		t.Errorf("the registry got %q, want %q", got, want)
	}
}

func startUploadServer(t *testing.T, failing string) (*uploadServer, *Store) {
	s := &uploadServer{next: ggcr.New(ggcr.Logger(log.New(io.Discard, "", 0))), failing: failing}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	store, err := Registry(server.Listener.Addr().String(), Network{})
	must(t, err)
	return s, store
}

func hasBlob(t *testing.T, store *Store, b Blob) bool {
	has, err := store.HasBlobs(t.Context(), "app", []Blob{b})
	must(t, err)
	return has
}

func TestABlobSentAheadAppearsOnlyWithPut(t *testing.T) {
	for failing, want := range map[string]string{
		"":               "POST PATCH PUT",
		http.MethodHead:  "POST PUT",
		http.MethodPost:  "POST POST PUT",
		http.MethodPatch: "POST PATCH POST PUT DELETE",
		http.MethodPut:   "POST PATCH PUT POST PUT DELETE",
	} {
		t.Run("failing "+failing, func(t *testing.T) {
			server, store := startUploadServer(t, failing)
			layer := testImage(t, "amd64").Layers[0]
			uploads := store.BeginUploads(t.Context())
			uploads.Start("app", layer)
			uploads.running.Wait()
			if hasBlob(t, store, layer) {
				t.Error("the blob can be read before it is put")
			}
			must(t, store.putBlob(t.Context(), "app", layer))
			uploads.Close()
			if !hasBlob(t, store, layer) {
				t.Error("the blob is missing")
			}
			server.expect(t, want)
		})
	}
}

func TestAnInterruptedRunCancelsItsUploads(t *testing.T) {
	server, store := startUploadServer(t, "")
	layer := testImage(t, "amd64").Layers[0]
	ctx, interrupt := context.WithCancel(t.Context())
	uploads := store.BeginUploads(ctx)
	uploads.Start("app", layer)
	uploads.running.Wait()
	interrupt()
	uploads.Close()
	server.expect(t, "POST PATCH DELETE")
	if hasBlob(t, store, layer) {
		t.Error("the blob was left")
	}
}

func TestABlobThatTheRegistryHasIsNotSentAhead(t *testing.T) {
	server, store := startUploadServer(t, "")
	layer := testImage(t, "amd64").Layers[0]
	must(t, store.putBlob(t.Context(), "app", layer))
	uploads := store.BeginUploads(t.Context())
	uploads.Start("app", layer)
	must(t, store.putBlob(t.Context(), "app", layer))
	uploads.Close()
	server.expect(t, "POST PUT")
}

func TestOnlyALargeBlobIsStreamed(t *testing.T) {
	for _, c := range []struct {
		size          int
		failing, want string
	}{
		{largeBlob - 1, "", "POST PUT"},
		{largeBlob - 1, http.MethodPut, "POST PUT POST PUT"},
		{largeBlob, "", "POST PATCH PUT"},
		{largeBlob, http.MethodPatch, "POST PATCH POST PATCH PUT"},
	} {
		server, store := startUploadServer(t, c.failing)
		blob := oci.InMemory("", make([]byte, c.size))
		must(t, store.putBlob(t.Context(), "app", blob))
		server.expect(t, c.want)
		must(t, store.Blob("app", blob.Digest.String(), blob.Size).CopyTo(t.Context(), io.Discard))
	}
}
