package releases

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
)

func trusting(keys ...*images.Key) (trust Trust) {
	for _, key := range keys {
		trust.Keys = append(trust.Keys, key.PublicKey)
	}
	return trust
}

func openNamed(t *testing.T, address, name string) *Release {
	t.Helper()
	r, err := Open(t.Context(), Scheme+address+":"+name, Options{})
	must(t, err)
	return r
}

func withdraw(t *testing.T, registry *images.Store, name string, key *images.Key, reason string) {
	t.Helper()
	_, err := openNamed(t, registry.Address(), name).Withdraw(t.Context(), Trust{}, key, reason)
	must(t, err)
}

func TestANoticeWithdrawsOnlyItsOwnRelease(t *testing.T) {
	key := newKey(t)
	registry := newRegistry(t)
	other := newRegistry(t)
	must(t, push(t, registry, key, draftOf("r1", "1", "first")))
	must(t, push(t, registry, key, draftOf("r2", "1", "first")))
	must(t, push(t, other, key, draftOf("r1", "1", "second")))
	withdraw(t, registry, "r1", key, "bad")
	found, err := noticesInRegistry(t.Context(), registry, "r1")
	must(t, err)

	for _, r := range []*Release{openNamed(t, registry.Address(), "r2"), openNamed(t, other.Address(), "r1")} {
		_, err := found[0].push(t.Context(), r.store, images.Signer{})
		must(t, err)
		copied, err := found[0].artifact()
		must(t, err)
		must(t, r.store.Tag(t.Context(), IndexRepository, noticeTag(r.Name, 1), copied))
		edited := found[0].notice
		edited.Name = r.Name
		edited.Artifacts = r.ArtifactsDigest()
		_, err = edited.push(t.Context(), r.store, images.Signer{})
		must(t, err)
		must(t, r.Verify(t.Context(), trusting(key), false).Err())
	}
}

func TestANoticeCountsAfterOtherTagsAndKeepsItsReason(t *testing.T) {
	const reason = "a: [b\n\x1b[2J\t\"é\" %s"
	key := newKey(t)
	registry := newRegistry(t)
	must(t, push(t, registry, key, draftOf("r1+x", "1", "first")))
	junk, err := oci.NewArtifact(nil, nil)
	must(t, err)
	must(t, registry.Put(t.Context(), IndexRepository, junk))
	must(t, registry.Tag(t.Context(), IndexRepository, noticeTag("r1+x", 1), junk))
	withdraw(t, registry, "r1+x", key, reason)

	r := openNamed(t, registry.Address(), "r1+x")
	w, err := r.Withdrawal(t.Context(), trusting(newKey(t), key))
	if err != nil || w == nil || w.Reason != reason {
		t.Fatalf("got %v, %v", w, err)
	}
	err = r.Verify(t.Context(), trusting(key), false).Err()
	if !errors.Is(err, ErrWithdrawn) || strings.ContainsAny(err.Error(), "\n\x1b\t") || !strings.Contains(err.Error(), "é") {
		t.Errorf("got %q", err)
	}
}

func TestAFailureToFindNoticesIsNoAnswer(t *testing.T) {
	key := newKey(t)
	registry := newRegistry(t)
	must(t, push(t, registry, key, draftOf("r1", "1", "first")))
	withdraw(t, registry, "r1", key, "bad")
	behind := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: images.Host(registry.Address())})
	for _, c := range []struct {
		path   string
		status int
		want   string
	}{
		{"/tags/list", http.StatusForbidden, "is withdrawn: bad"},
		{"/tags/list", http.StatusTeapot, "not known whether"},
		{noticePrefix, http.StatusTeapot, "not known whether"},
		{noticePrefix, http.StatusForbidden, "not known whether"},
	} {
		front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if strings.Contains(req.URL.Path, c.path) {
				w.WriteHeader(c.status)
				return
			}
			behind.ServeHTTP(w, req)
		}))
		err := openNamed(t, front.Listener.Addr().String()+"/caas", "r1").Verify(t.Context(), trusting(key), false).Err()
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%d for %s: got %v, want %q", c.status, c.path, err, c.want)
		}
		front.Close()
	}
}

func TestAnUpgradeIsAlsoJudgedFromBeforeAWithdrawnRelease(t *testing.T) {
	key := newKey(t)
	registry := newRegistry(t)
	for i, name := range []string{"1", "2", "3", "3.1"} {
		must(t, push(t, registry, key, draftOf(name, fmt.Sprint(i+1), name)))
	}
	for _, c := range []struct{ withdrawn, want string }{{"1", "[3]"}, {"3", "[3 3.1]"}, {"3.1", "[3 2]"}, {"2", "[3]"}} {
		withdraw(t, registry, c.withdrawn, key, "bad")
		line, err := (&History{Registry: registry}).LineOf(t.Context(), "4", nil, true)
		must(t, err)
		steps, err := line.Judge(t.Context(), draftOf("4", "9", "4").Record, trusting(key).Keys)
		must(t, err)
		var names []string
		for _, step := range steps {
			names = append(names, step.Name)
		}
		if got := fmt.Sprint(names); got != c.want {
			t.Errorf("with %s withdrawn too: judged from %s, want %s", c.withdrawn, got, c.want)
		}
	}
}

func TestAPortIsNoReleaseName(t *testing.T) {
	for address, want := range map[string]bool{
		"r.test": true, "r.test:5000": true, "r.test:5000/": true, "r.test:5000/caas": true, "[::1]:5000": true, "[::1]": true,
		"r.test:5000:1": false, "r.test/caas:5000": false, "r.test:2027.1": false, "[::1]:5000:1": false, "r.test/caas:": false,
	} {
		if got := IsRegistry(Scheme + address); got != want {
			t.Errorf("%s stands for a whole registry: %v", address, got)
		}
	}
}
