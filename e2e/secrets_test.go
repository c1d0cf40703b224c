//go:build e2e

package e2e

import (
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/e2e/internal/rig"
	spaces "github.com/caasrel/caasrel/spec/workspace"
)

// secretGate lets only one password through.
func secretGate(want string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if _, got, _ := req.BasicAuth(); got != want {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, req)
	})
}

// secretPlainText returns a file with its compression undone.
func secretPlainText(t *testing.T, path string) string {
	t.Helper()
	text := read(t, path)
	if strings.HasSuffix(path, ".rpm") {
		return text + run(t, "rpm2cpio", path)
	}
	if zipped, err := gzip.NewReader(strings.NewReader(text)); err == nil {
		data, err := io.ReadAll(zipped)
		must(t, err)
		return string(data)
	}
	return text
}

func TestNoSecretLeaks(t *testing.T) {
	t.Parallel()
	tool(t, "docker-registry")
	stored, seen, config := t.TempDir(), t.TempDir(), t.TempDir()
	behind, stop, err := rig.StartRegistry(stored)
	must(t, err)
	t.Cleanup(stop)
	registry := serve(t, secretGate("hush-registry", rig.Forward(behind)))
	files := serve(t, secretGate("hush-url", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "data\n") })))
	login := base64.StdEncoding.EncodeToString([]byte("ci:hush-registry"))
	auths := fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, registry, login)
	write(t, filepath.Join(config, "config.json"), auths)
	cosignKey, rpmKey := read(t, inShared("keys/cosign.key")), read(t, inShared("keys/rpm.asc"))
	secrets := []string{"hush-", password, login, strings.Split(cosignKey, "\n")[2], "PRIVATE KEY"}
	// An OpenPGP key holds its public half, which the record may show.
	for _, line := range strings.Fields(rpmKey) {
		if len(line) >= 64 && !strings.Contains(read(t, inShared("keys", spaces.RPMPublicName)), line) {
			secrets = append(secrets, line)
		}
	}
	clean := func(where, text string) {
		t.Helper()
		for _, secret := range secrets {
			if i := strings.Index(text, secret); i >= 0 {
				t.Errorf("%s shows a secret: %q", where, text[max(0, i-60):i+len(secret)])
			}
		}
	}

	w, cache := newWorkspace(t, testdata("small")), t.TempDir()
	w.env = append(w.env, "CAASREL_CACHE="+cache, "SEEN="+seen, "DOCKER_CONFIG="+config, "CAASREL_REGISTRY="+registry+"/caas",
		"CAASREL_KEY=env://FIRST", "FIRST="+cosignKey, "CAASREL_RPM_KEY=env://SECOND", "SECOND="+rpmKey,
		"GITHUB_TOKEN=hush-token", "CI_REGISTRY_PASSWORD=hush-registry", "AWS_SECRET_ACCESS_KEY=hush-aws", "DOCKER_AUTH_CONFIG="+auths,
		"CI_REPOSITORY_URL=https://ci:hush-git@"+files+"/caas.git")
	write(t, w.path("caasrel.yaml"), fmt.Sprintf("sandbox: false\nmacros: {site: 'http://ci:hush-url@%s'}\nmirrors: {'http://%[1]s/origin': 'http://ci:hush-url@%[1]s/mirror'}\n", files))
	w.edit("components/app/app.spec", "%description", "Source1: %{site}/source.txt\nSource2: http://"+files+"/origin/mirrored.txt\n"+
		"%global noted %(env >\"$SEEN/macro\")\n%description")
	w.edit("components/app/app.spec", "%files", "env >\"$SEEN/script\"\ncp \"$SEEN/macro\" %{buildroot}/usr/share/app/env\n%files")
	w.edit("components/app/component.yaml", "    files:\n", "    files:\n      - {src: '%{site}/layer.txt', dst: /layer.txt}\n")

	try := func(code int, args ...string) {
		t.Helper()
		o := execute(t, w.command(args...))
		if o.code != code {
			t.Errorf("caasrel %v: exit %d, want %d\n%s", args, o.code, code, o.all())
		}
		clean("the output of "+strings.Join(args[:min(2, len(args))], " "), o.all())
	}
	for _, call := range []string{"plan", "lock", "build --repo", "build --dry-run", "list --all", "show app", "check", "render app",
		"verify dist/release.json --key " + inShared("keys/cosign.pub"), "export dist/release.json -o dist/export.tar"} {
		try(0, strings.Fields(call)...)
		try(0, strings.Fields(call+" --json")...)
	}
	try(1, "build", "-D", "site http://ci:hush-wrong@"+files+"/refused")
	try(1, "build", "-D", "site http://"+files+"/refused?token=hush-query&path=")
	try(1, "build", "--locked", "-D", "site http://ci:hush-url@"+files+"/unlocked")
	try(2, "build", "--registry", "ci:hush-registry@"+registry)
	try(2, "build", "--dry-run", "--registry", "ci:hush-registry@"+registry)
	try(2, "build", "--key="+cosignKey)
	w.ok("bump", "app")
	w.env = append(w.env, "COSIGN_PASSWORD=hush-wrong")
	try(1, "build")

	for _, name := range []string{"macro", "script"} {
		contains(t, read(t, filepath.Join(seen, name)), "CI_REPOSITORY_URL=https://"+files+"/caas.git")
	}
	contains(t, read(t, w.path("caasrel.lock")), "source.txt", "mirrored.txt", "layer.txt")
	written := localFiles(t, w.path("dist"), w.path("caasrel.lock"), cache, seen, stored)
	for _, path := range written {
		clean(path, secretPlainText(t, path))
	}
	t.Logf("searched %d files for %d secrets", len(written), len(secrets))
}
