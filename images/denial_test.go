package images

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAForbiddenTagIsMissingOnlyIfTheTagListLacksIt(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch {
		case req.URL.Path == "/v2/app/tags/list":
			_, _ = fmt.Fprint(w, `{"tags": ["1"]}`)
		case req.URL.Path != "/v2/":
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer server.Close()
	store, err := Registry(server.Listener.Addr().String(), Network{})
	must(t, err)
	for reference, want := range map[string]error{"app:1": ErrDenied, "app:2": ErrMissing, "unlisted:2": ErrDenied} {
		name, tag, _ := strings.Cut(reference, ":")
		if _, err := store.Get(t.Context(), name, tag); !errors.Is(err, want) {
			t.Errorf("%s gives %v, not %v", reference, err, want)
		}
	}
}
