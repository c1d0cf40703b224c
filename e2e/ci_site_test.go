//go:build e2e

package e2e

import (
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/caasrel/caasrel/e2e/internal/rig"
	"github.com/caasrel/caasrel/internal/store"
)

// ciSite is what a team sets up for a CI example: a workspace, a registry with
// a user who pulls and one who pushes, its own build of caasrel, and a web server.
type ciSite struct {
	t                 *testing.T
	source, artifacts string
	registry, yumURL  string
	// packages is the folder of the generic packages that gitlabAPI serves.
	packages, gitlabAPI string
	// local turns an example's addresses into the site's.
	local *strings.Replacer
	// pulls counts the requests of the user who cannot push.
	pulls atomic.Int64
	// tampered has the site serve another program as caasrel.
	tampered atomic.Bool
	osv      osvMirror
	// isHit has each scan expected to fail.
	isHit bool
}

const (
	ciPuller   = "puller"
	ciPusher   = "pusher"
	ciJobToken = "job-token"
)

func newCISite(t *testing.T) *ciSite {
	tool(t, "curl")
	tool(t, "jq")
	w := newWorkspace(t, testdata("small"))
	behind, _ := startRegistry(t)
	osv := giveDebianBase(w, behind)
	w.ok("lock")
	for _, args := range []string{"init -q", "add .", "-c user.name=Release -c user.email=release@example.com commit -qm Start", "update-ref refs/remotes/origin/main HEAD"} {
		run(t, "git", append([]string{"-C", w.dir}, strings.Fields(args)...)...)
	}
	s := &ciSite{t: t, source: w.dir, artifacts: t.TempDir(), packages: t.TempDir(), osv: osv}
	s.gitlabAPI = "http://" + serve(t, http.StripPrefix("/projects/7/packages/generic", http.HandlerFunc(s.servePackage)))
	s.registry = serve(t, s.guard(rig.Forward(behind)))
	s.yumURL = "http://" + serve(t, http.FileServer(http.Dir(s.artifacts))) + "/yum"
	// A script stands for the binary, which would take long to download for each job.
	program := "#!/bin/sh\nexec " + inShared("bin/caasrel") + " \"$@\"\n"
	tools := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(program))
		if s.tampered.Load() {
			_, _ = w.Write([]byte("# changed\n"))
		}
	}))
	s.local = strings.NewReplacer(
		"https://tools.example.com", "http://"+tools,
		"PUT_ITS_SHA256_HERE", store.Hex(store.Digest([]byte(program))),
		"https://rpms.example.com/caas", s.yumURL,
		"ghcr.io", s.registry,
		"registry.example.com", s.registry,
		"localhost:5000", behind,
		"registry:5000", behind,
		"2027.1 2027.2", "2027.1",
		"apt-get update && apt-get install -y jq", "command -v jq",
	)
	return s
}

func (s *ciSite) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, _, _ := r.BasicAuth()
		switch {
		case user == ciPusher:
			next.ServeHTTP(w, r)
		case user != ciPuller:
			w.Header().Set("WWW-Authenticate", `Basic realm="site"`)
			w.WriteHeader(http.StatusUnauthorized)
		case r.Method == http.MethodGet || r.Method == http.MethodHead:
			s.pulls.Add(1)
			next.ServeHTTP(w, r)
		default:
			s.t.Errorf("a job that may only pull sent %s %s", r.Method, r.URL)
			w.WriteHeader(http.StatusForbidden)
		}
	})
}

// servePackage stands in for GitLab's generic packages.
func (s *ciSite) servePackage(w http.ResponseWriter, r *http.Request) {
	if _, token, _ := r.BasicAuth(); token != ciJobToken {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	file := filepath.Join(s.packages, r.URL.Path)
	if r.Method != http.MethodPut {
		http.ServeFile(w, r, file)
		return
	}
	data, err := io.ReadAll(r.Body)
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, data, 0o644)); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

// secrets returns those of an environment, as docs/ci.md assigns them.
func (s *ciSite) secrets(environment string) map[string]string {
	switch environment {
	case "signing":
		return map[string]string{
			"COSIGN_KEY": read(s.t, inShared("keys/cosign.key")), "COSIGN_PASSWORD": password,
			"RPM_KEY": read(s.t, inShared("keys/rpm.asc")), "CAASREL_RPM_PASSWORD": password,
		}
	case "approval":
		return map[string]string{"APPROVER_KEY": read(s.t, inShared("other-keys/cosign.key")), "APPROVER_PASSWORD": password}
	}
	return map[string]string{}
}

func (s *ciSite) variables() map[string]string {
	return map[string]string{"COSIGN_PUB": read(s.t, inShared("keys/cosign.pub")), "APPROVER_PUB": read(s.t, inShared("other-keys/cosign.pub"))}
}

// runner returns an empty folder, with an empty home and no caasrel on its PATH.
func (s *ciSite) runner() *workspace {
	return &workspace{s.t, s.t.TempDir(), []string{"PATH=/usr/bin:/bin", "HOME=" + s.t.TempDir(), "TMPDIR=" + s.t.TempDir()}}
}

func (s *ciSite) copyInto(dir, from string) {
	s.t.Helper()
	must(s.t, os.MkdirAll(dir, 0o755))
	run(s.t, "cp", "-R", from, dir)
}

func (s *ciSite) checkOut(runner *workspace) { s.copyInto(runner.dir, s.source+"/.") }

func (s *ciSite) shell(runner *workspace, script string, env ...map[string]string) outcome {
	cmd := judge(s.t, "bash", "-e", "-o", "pipefail", "-c", script)
	cmd.Dir = runner.dir
	cmd.Env = append([]string{}, runner.env...)
	for _, variables := range env {
		for name, value := range variables {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	return execute(s.t, cmd)
}

func (s *ciSite) mustShell(runner *workspace, script string, env ...map[string]string) string {
	s.t.Helper()
	o := s.shell(runner, script, env...)
	if s.isHit && strings.Contains(script, "caasrel scan") {
		contains(s.t, o.all(), weakAdvisory)
		equal(s.t, "the scan fails", o.code != 0, true)
	} else if o.code != 0 {
		s.t.Fatalf("%s\nexit %d\n%s", script, o.code, o.all())
	}
	return o.all()
}

// refusesAnotherBinary runs an example's install step on a download that was changed.
func (s *ciSite) refusesAnotherBinary(install string) {
	s.tampered.Store(true)
	o := s.shell(s.runner(), install)
	s.tampered.Store(false)
	equal(s.t, "the exit code with another binary", o.code, 1)
	contains(s.t, o.all(), "did NOT match")
}

// servesTheRelease has dnf install from the last job's artifact, at its URL.
func (s *ciSite) servesTheRelease() {
	repo := read(s.t, filepath.Join(s.artifacts, "yum/caasrel.repo"))
	contains(s.t, repo, "baseurl="+s.yumURL, "\ngpgcheck=1", "repo_gpgcheck=1")
	host := newWorkspace(s.t, "")
	write(s.t, host.path("dist/rpms/caasrel.repo"), repo)
	succeed(s.t, dnf(s.t, host, s.t.TempDir(), "install", "app"))
}

// scansFindAnAdvisory has both jobs pass, fail once an advisory is out, and pass again with a waiver.
func (s *ciSite) scansFindAnAdvisory(runJob func(name string)) {
	runJob("nightly")
	s.osv.announce(s.t)
	s.isHit = true
	runJob("scan")
	runJob("nightly")
	s.isHit = false
	config := filepath.Join(s.source, "caasrel.yaml")
	write(s.t, config, read(s.t, config)+"advisories: [{id: "+weakAdvisory+", reason: Nothing calls it., until: 2999-01-01}]\n")
	runJob("nightly")
}
