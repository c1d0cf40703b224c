package images

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/caasrel/caasrel/internal/store"
)

// referrersFrom asks a registry that has nothing but a handler for the referrers API.
func referrersFrom(t *testing.T, api http.HandlerFunc) referrers {
	t.Helper()
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/referrers/") {
			api(w, r)
		} else if r.URL.Path != "/v2/" {
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	registry, err := Registry(server.Listener.Addr().String()+"/caas", Network{})
	if err != nil {
		t.Fatal(err)
	}
	list, err := registry.referrersOf(t.Context(), "app", store.Digest(nil))
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func TestEveryPageOfReferrersIsRead(t *testing.T) {
	list := referrersFrom(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery == "" {
			w.Header().Set("Link", "<"+r.URL.Path+`?page=2>; rel="next"`)
		}
		w.Header().Set("Content-Type", string(types.OCIImageIndex))
		_, _ = fmt.Fprintf(w, `{"manifests": [{"digest": %q}]}`, store.Digest([]byte(r.URL.RawQuery)))
	})
	if list.underTag || len(list.entries) != 2 || list.entries[0].Digest == list.entries[1].Digest {
		t.Errorf("got %+v, want one entry from each of two pages", list)
	}
}

func TestARegistryThatDoesNotKnowReferrersGetsTheFallbackTag(t *testing.T) {
	// A proxy may answer any path with 200 and a page of its own.
	for _, status := range []int{200, 400, 401, 403, 404, 405, 406, 501} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			list := referrersFrom(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no such page", status) })
			if !list.underTag {
				t.Error("the registry counts as having the referrers API")
			}
		})
	}
}
