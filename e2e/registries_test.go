//go:build e2e

package e2e

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/caasrel/caasrel/e2e/internal/rig"
	"github.com/caasrel/caasrel/releases"
)

const (
	regUser     = "robot"
	regPassword = "registry-secret-41"
	regToken    = "token-secret-"
)

// regSite is a workspace that pushes to a real registry, through a company's front.
type regSite struct {
	*workspace
	// behind is the real registry's address, and docker the Docker configuration's folder.
	behind, docker string
}

func newRegSite(t *testing.T) regSite {
	behind, _ := startRegistry(t)
	s := regSite{newWorkspace(t, testdata("small")), behind, t.TempDir()}
	s.env = append(s.env, "DOCKER_CONFIG="+s.docker, "PATH="+s.docker+":"+inShared("bin"))
	return s
}

func regBasic(secret string) string {
	return base64.StdEncoding.EncodeToString([]byte(regUser + ":" + secret))
}

func (s regSite) logIn(host, secret string) {
	write(s.t, s.docker+"/config.json", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, regBasic(secret)))
}

// keepsSecrets looks at the output, and at every file of the workspace.
func (s regSite) keepsSecrets(output string) {
	s.t.Helper()
	texts := map[string]string{"the output": output}
	must(s.t, filepath.WalkDir(s.dir, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			texts[file] = read(s.t, file)
		}
		return err
	}))
	for place, text := range texts {
		for _, secret := range []string{regPassword, regBasic(regPassword), regToken, password, "PRIVATE KEY"} {
			if strings.Contains(text, secret) {
				s.t.Errorf("%s holds %q", place, secret)
			}
		}
	}
}

// releases builds, and has cosign verify the image below prefix in the real registry.
func (s regSite) releases(prefix string, flags ...string) *releases.Record {
	s.t.Helper()
	o := execute(s.t, s.command(append([]string{"build", "--json"}, flags...)...))
	if o.code != 0 {
		s.t.Fatalf("exit %d\n%s", o.code, o.all())
	}
	s.keepsSecrets(o.all())
	record := decode[*releases.Record](s.t, o.stdout)
	contains(s.t, succeed(s.t, cosignVerify(s.t, inShared("keys/cosign.pub"), s.behind+"/"+prefix+"/app:1.0.0-1")), record.Images()[0].Digest)
	return record
}

// refuses expects a failure that is not retried, with these words.
func (s regSite) refuses(words ...string) {
	s.t.Helper()
	output := s.fails("build")
	contains(s.t, output, words...)
	s.keepsSecrets(output)
	if strings.Contains(output, "retrying") {
		s.t.Errorf("a refusal is retried:\n%s", output)
	}
}

func regDeny(w http.ResponseWriter, req *http.Request, status int, code, message string) {
	_, _ = io.Copy(io.Discard, req.Body)
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, `{"errors": [{"code": %q, "message": %q}]}`, code, message)
}

func regWithBasicAuth(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Authorization") != "Basic "+regBasic(regPassword) {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			regDeny(w, req, http.StatusUnauthorized, "UNAUTHORIZED", "authentication required")
			return
		}
		next.ServeHTTP(w, req)
	})
}

// regTokens gives out tokens and asks for them. All expire at the first request that matches expireAt.
type regTokens struct {
	next       http.Handler
	expireAt   *regexp.Regexp
	generation atomic.Int64
}

func (g *regTokens) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if g.expireAt != nil && g.expireAt.MatchString(req.Method+" "+req.URL.Path) {
		g.generation.Store(1)
	}
	switch token := fmt.Sprint(regToken, g.generation.Load()); {
	case req.URL.Path == "/token":
		regWithBasicAuth(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprintf(w, `{"token": %q}`, token)
		})).ServeHTTP(w, req)
	case req.Header.Get("Authorization") == "Bearer "+token:
		g.next.ServeHTTP(w, req)
	default:
		w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+req.Host+`/token",service="test"`)
		regDeny(w, req, http.StatusUnauthorized, "UNAUTHORIZED", "the token is missing or has expired")
	}
}

func TestRegistryThatAsksForALogin(t *testing.T) {
	t.Parallel()
	for name, front := range map[string]func(http.Handler) http.Handler{
		"basic": regWithBasicAuth,
		"token": func(next http.Handler) http.Handler { return &regTokens{next: next} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newRegSite(t)
			host := serve(t, front(rig.Forward(s.behind)))
			s.pushTo(host + "/caas")
			s.refuses("not allowed to", "docker login "+host)
			s.logIn(host, regPassword+"-old")
			s.refuses("not allowed to", "docker login "+host)
			s.logIn(host, regPassword)
			s.releases("caas")
			s.keepsSecrets(s.ok("verify", "dist/release.json", "--key", inShared("keys/cosign.pub")))
		})
	}
}

func TestRegistryTokenThatExpiresDuringAPush(t *testing.T) {
	t.Parallel()
	s := newRegSite(t)
	for i, moment := range []string{"^POST", "^PATCH", "^PUT .*/uploads/", "^PUT .*/manifests/sha256:", `^PUT .*\.sig$`, "^PUT .*/app/manifests/1.0.0-1"} {
		tokens := &regTokens{next: rig.Forward(s.behind), expireAt: regexp.MustCompile(moment)}
		host, prefix := serve(t, tokens), fmt.Sprint("case", i)
		s.logIn(host, regPassword)
		s.pushTo(host + "/" + prefix)
		s.releases(prefix)
		equal(t, "expiries at "+moment, tokens.generation.Load(), 1)
	}
}

func TestRegistryCredentialHelper(t *testing.T) {
	t.Parallel()
	s := newRegSite(t)
	host := serve(t, regWithBasicAuth(rig.Forward(s.behind)))
	s.pushTo(host + "/caas")
	write(t, s.docker+"/config.json", fmt.Sprintf(`{"credHelpers": {%q: "vault"}}`, host))
	s.refuses("cannot get the credentials for "+host, "docker-credential-vault")

	helper := s.docker + "/docker-credential-vault"
	answer := fmt.Sprintf("#!/bin/sh\ncat >/dev/null\necho '{\"Username\": %q, \"Secret\": %q}'\n", regUser, regPassword)
	write(t, helper, answer+"exit 1\n")
	must(t, os.Chmod(helper, 0o755))
	s.refuses("cannot get the credentials for "+host, "check the credential helper")
	write(t, helper, answer)
	s.releases("caas")
}

func TestRegistryWithAPrivateAuthority(t *testing.T) {
	t.Parallel()
	s := newRegSite(t)
	server := httptest.NewUnstartedServer(rig.Forward(s.behind))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	s.pushTo(server.Listener.Addr().String() + "/caas")
	s.refuses("unknown authority", "--ca-file")
	write(t, s.docker+"/ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	s.releases("caas", "--ca-file", s.docker+"/ca.pem")
}

// regTunnel joins a CONNECT to address, whatever host it names.
func regTunnel(w http.ResponseWriter, address string) {
	far, err := net.Dial("tcp", address)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer func() { _ = far.Close() }()
	near, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer func() { _ = near.Close() }()
	_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(far, near) }()
	_, _ = io.Copy(near, far)
}

func TestRegistryWithoutTLS(t *testing.T) {
	t.Parallel()
	s := newRegSite(t)
	var inTheClear atomic.Int64
	// Through a proxy, the name is never looked up, and leads to loopback alone.
	proxy := "http://" + serve(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method == http.MethodConnect {
			regTunnel(w, s.behind)
			return
		}
		inTheClear.Add(1)
		rig.Forward(s.behind).ServeHTTP(w, req)
	}))
	s.env = append(s.env, "HTTP_PROXY="+proxy, "HTTPS_PROXY="+proxy)
	s.pushTo("registry.test:5000/caas")
	s.refuses("registry.test:5000 does not speak TLS", "--plain-http")
	equal(t, "requests in the clear", inTheClear.Load(), 0)
	s.releases("caas", "--plain-http")
}

func TestRegistryWithNestedPathsAndNoReferrers(t *testing.T) {
	t.Parallel()
	const prefix = "org/platform/team-a/caas"
	s := newRegSite(t)
	registry := rig.Forward(s.behind)
	host := serve(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if at := req.URL.Path; strings.Contains(at, "/referrers/") || at != "/v2/" && !strings.HasPrefix(at, "/v2/"+prefix+"/") {
			t.Errorf("the build asks for %s", at)
			http.NotFound(w, req)
			return
		}
		registry.ServeHTTP(w, req)
	}))
	s.pushTo(host + "/" + prefix)
	image := s.releases(prefix).Images()[0]
	equal(t, "reference", image.Reference, host+"/"+prefix+"/app:1.0.0-1@"+image.Digest)
	s.ok("verify", "dist/release.json", "--key", inShared("keys/cosign.pub"))
}

func TestRegistryWithImmutableTags(t *testing.T) {
	t.Parallel()
	s := newRegSite(t)
	s.pushTo(serve(t, habitImmutable(rig.Forward(s.behind))) + "/caas")
	first := digests(s.releases("caas"))
	equal(t, "a second build", digests(s.releases("caas", "--no-cache")), first)

	other := *s.workspace
	other.env = append(slices.Clone(s.env), "CAASREL_KEY="+inShared("other-keys/cosign.key"))
	regSite{workspace: &other}.refuses("holds another key's signature", "the tag is immutable", "sign with the first key")
	equal(t, "a build after the refusal", digests(s.releases("caas")), first)
}
