//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/caasrel/caasrel/e2e/internal/rig"
	"github.com/caasrel/caasrel/internal/store"
)

var habitPath = regexp.MustCompile(`^/v2/(.+)/(manifests|blobs|tags)/(.*)$`)

// habitRequest is a request to one of a registry's repositories.
type habitRequest struct {
	*http.Request
	repository, kind, reference string
}

func (r habitRequest) reads() bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

func (r habitRequest) putsManifest() bool { return r.Method == http.MethodPut && r.kind == "manifests" }

// withHabit lets habit answer a request in the registry's place. It reports whether it did.
func withHabit(next http.Handler, habit func(http.ResponseWriter, habitRequest) bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		m := habitPath.FindStringSubmatch(req.URL.Path)
		if m == nil || !habit(w, habitRequest{req, m[1], m[2], m[3]}) {
			next.ServeHTTP(w, req)
		}
	})
}

func habitNoEmptiness(next http.Handler) http.Handler {
	return withHabit(next, func(w http.ResponseWriter, req habitRequest) bool {
		empty := req.URL.Query().Get("digest") == store.Digest(nil)
		if req.putsManifest() {
			m, err := v1.ParseManifest(bytes.NewReader(req.body()))
			empty = err != nil || m.MediaType.IsImage() && len(m.Layers) == 0
		}
		if empty {
			regDeny(w, req.Request, http.StatusMethodNotAllowed, "UNSUPPORTED", "no layers, or no bytes")
		}
		return empty
	})
}

// habitScopes gives out tokens that name their scopes, and has only the repositories
// for which a push token was asked. The user with the password "reader" gets no such token.
func habitScopes(next http.Handler) http.Handler {
	var made sync.Map
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/token" {
			var granted []string
			for _, scope := range req.URL.Query()["scope"] {
				parts := strings.Split(scope, ":")
				if strings.Contains(parts[2], "push") {
					if _, secret, _ := req.BasicAuth(); secret != regPassword {
						regDeny(w, req, http.StatusForbidden, "DENIED", "this user may only read")
						return
					}
					made.Store(parts[1], true)
				}
				if _, ok := made.Load(parts[1]); ok {
					granted = append(granted, scope)
				}
			}
			_, _ = fmt.Fprintf(w, `{"token": %q}`, regToken+strings.Join(granted, ";"))
			return
		}
		if m := habitPath.FindStringSubmatch(req.URL.Path); m != nil {
			needed := "repository:" + m[1] + ":"
			if !(habitRequest{Request: req}).reads() {
				needed += "push"
			}
			if strings.Contains(req.Header.Get("Authorization"), needed) {
				next.ServeHTTP(w, req)
				return
			}
		}
		w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+req.Host+`/token",service="test"`)
		regDeny(w, req, http.StatusUnauthorized, "UNAUTHORIZED", "access to the requested resource is not authorized")
	})
}

// habitForbidsMissing answers 403 for a missing manifest, unless the token may push.
func habitForbidsMissing(next http.Handler) http.Handler {
	return habitScopes(withHabit(next, func(w http.ResponseWriter, req habitRequest) bool {
		forbidden := req.kind == "manifests" && !strings.Contains(req.Header.Get("Authorization"), "push") &&
			netAsk(next, req.URL.Path).Code == http.StatusNotFound
		if forbidden {
			regDeny(w, req.Request, http.StatusForbidden, "DENIED", "forbidden")
		}
		return forbidden
	}))
}

func habitImageFirst(next http.Handler) http.Handler {
	return withHabit(next, func(w http.ResponseWriter, req habitRequest) bool {
		hex, attached := strings.CutPrefix(req.reference, "sha256-")
		early := req.putsManifest() && attached && req.ask(next, "manifests", "sha256:"+hex[:64]) == nil
		if early {
			regDeny(w, req.Request, http.StatusNotFound, "NOT_FOUND", "the artifact is not found")
		}
		return early
	})
}

func habitImmutable(next http.Handler) http.Handler {
	var written sync.Map
	return withHabit(next, func(w http.ResponseWriter, req habitRequest) bool {
		if !req.putsManifest() || strings.Contains(req.reference, ":") {
			return false
		}
		_, again := written.LoadOrStore(req.URL.Path, true)
		if again {
			regDeny(w, req.Request, http.StatusBadRequest, "TAG_INVALID", "the tag is immutable")
		}
		return again
	})
}

// habitPages lists two tags at a time.
func habitPages(next http.Handler) http.Handler {
	return withHabit(next, func(w http.ResponseWriter, req habitRequest) bool {
		if req.kind != "tags" {
			return false
		}
		var list struct {
			Tags []string `json:"tags"`
		}
		if json.Unmarshal(netAsk(next, req.URL.Path).Body.Bytes(), &list) != nil || len(list.Tags) == 0 {
			return false
		}
		slices.Sort(list.Tags)
		list.Tags = slices.DeleteFunc(list.Tags, func(tag string) bool { return tag <= req.URL.Query().Get("last") })
		if len(list.Tags) > 2 {
			list.Tags = list.Tags[:2]
			w.Header().Set("Link", fmt.Sprintf(`<%s?last=%s>; rel="next"`, req.URL.Path, list.Tags[1]))
		}
		_ = json.NewEncoder(w).Encode(list)
		return true
	})
}

// addBareImage adds a component whose image has no files.
func addBareImage(w *workspace) {
	write(w.t, w.path("components/bare/bare.spec"), "Name: bare\nVersion: 1\nRelease: 1\nSummary: Bare\nLicense: MIT\n%description\nBare.\n%files\n")
	write(w.t, w.path("components/bare/component.yaml"), "images:\n  - name: bare\n    labels: {kind: bare}\n")
}

// forget leaves the machine as a new runner finds it.
func (s regSite) forget() {
	s.env = append(s.env, "CAASREL_CACHE="+s.t.TempDir())
	must(s.t, os.RemoveAll(s.path("dist")))
}

func TestRegistryHabits(t *testing.T) {
	t.Parallel()
	for name, habit := range map[string]func(http.Handler) http.Handler{
		"ECR and GitLab": func(next http.Handler) http.Handler { return habitNoEmptiness(habitKnownTypes(next)) },
		"Quay":           habitScopes, "Artifactory": habitForbidsMissing,
		"Harbor": habitImageFirst, "immutable tags": habitImmutable, "pages": habitPages,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newRegSite(t)
			addBareImage(s.workspace)
			host := serve(t, habit(rig.Forward(s.behind)))
			s.logIn(host, regPassword)
			s.pushTo(host + "/dev")
			s.releases("dev", "--name", "one")

			s.forget()
			s.ok("bump", "app")
			type artifact struct {
				Component string
				Reused    bool
			}
			second := decode[struct{ Artifacts []artifact }](t, s.ok("build", "--json", "--name", "two"))
			equal(t, "reused", fmt.Sprint(second.Artifacts), "[{app false} {app false} {bare true} {bare true}]")
			for _, name := range []string{"one", "two"} {
				s.ok(trusting("promote", "oci://"+host+"/dev:"+name, "--to", host+"/prod")...)
			}
			succeed(t, cosignVerify(t, inShared("keys/cosign.pub"), s.behind+"/prod/app:1.0.0-2", s.behind+"/prod/bare:1-1"))
			run(t, "crane", "validate", "--remote", s.behind+"/prod/bare:1-1")

			s.forget()
			s.logIn(host, "reader")
			contains(t, s.ok("releases", "--registry", host+"/prod"), "one", "two")
			s.ok(trusting("verify", "--deep", "oci://"+host+"/prod:one")...)
			s.ok("bump", "app")
			s.ok("build", "--rpm")
		})
	}
}

func TestRegistryDenialIsNotTakenForMissing(t *testing.T) {
	t.Parallel()
	s := newRegSite(t)
	s.pushTo(s.behind + "/caas")
	s.build()
	s.forget()
	s.edit("components/app/settings.txt", "info", "debug")
	for _, status := range []int{http.StatusUnauthorized, http.StatusForbidden} {
		s.pushTo(serve(t, withHabit(rig.Forward(s.behind), func(w http.ResponseWriter, req habitRequest) bool {
			if !req.reads() {
				t.Errorf("the build writes to %s", req.URL.Path)
			}
			if req.kind == "manifests" {
				regDeny(w, req.Request, status, "DENIED", "denied")
			}
			return req.kind == "manifests"
		})) + "/caas")
		s.refuses("not allowed to read")
	}
}

func TestRegistryWhoseRepositoriesAreMadeByHand(t *testing.T) {
	t.Parallel()
	s := newRegSite(t)
	addBareImage(s.workspace)
	var made sync.Map
	host := serve(t, withHabit(rig.Forward(s.behind), func(w http.ResponseWriter, req habitRequest) bool {
		_, exists := made.Load(req.repository)
		if !exists {
			regDeny(w, req.Request, http.StatusNotFound, "NAME_UNKNOWN", "the repository does not exist")
		}
		return !exists
	}))
	failsUntilMade := func(prefix string, args ...string) {
		output := s.fails(args...)
		equal(t, "retried: "+output, strings.Contains(output, "retrying"), false)
		for _, name := range []string{"app", "bare", indexRepository} {
			contains(t, output, "  "+host+"/"+prefix+"/"+name+"\n")
			made.Store(prefix+"/"+name, true)
		}
		s.ok(args...)
	}
	s.pushTo(host + "/dev")
	failsUntilMade("dev", "build")
	failsUntilMade("prod", trusting("promote", "dist", "--to", host+"/prod")...)
	s.ok(trusting("export", "dist", "-o", "export.tar")...)
	failsUntilMade("site", trusting("import", "export.tar", "--to", host+"/site", "--out", t.TempDir())...)
}
