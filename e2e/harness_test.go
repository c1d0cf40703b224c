//go:build e2e

// Package e2e drives the caasrel binary, and has other people's programs judge
// what it makes.
//
// Tests call t.Parallel, except those that run `smoke`. It picks its ports some
// seconds before its programs listen, and another test's server could take one.
package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/caasrel/caasrel/e2e/internal/rig"
	"github.com/caasrel/caasrel/internal/testkeys"
	"github.com/caasrel/caasrel/releases"
)

const password = "correct horse 7"

// shared is a folder for the whole run. It has the binary, the keys, and a PATH
// with no rpm tool, docker or cosign on it.
var shared string

func inShared(path ...string) string { return filepath.Join(append([]string{shared}, path...)...) }

func TestMain(m *testing.M) {
	var err error
	if shared, err = os.MkdirTemp("", "caasrel-e2e"); err == nil {
		err = setUp()
	}
	if err != nil {
		log.Fatal(err)
	}
	code := m.Run()
	_ = os.RemoveAll(shared)
	os.Exit(code)
}

func setUp() error {
	if _, err := rig.Output("go", "build", "-o", inShared("bin/caasrel"), "../cmd/caasrel"); err != nil {
		return err
	}
	for _, name := range strings.Fields(`sh bash cat chmod cp date echo env git gzip bzip2 xz zstd unzip head install ln ls mkdir
		mkfifo mv patch printf rm sed sleep tar test touch tr gcc as ld`) {
		if found := rig.Tool(name); found != "" {
			if err := os.Symlink(found, inShared("bin", name)); err != nil {
				return err
			}
		}
	}
	for _, dir := range []string{"keys", "other-keys"} {
		keygen := exec.Command(inShared("bin/caasrel"), "keygen", "--out", inShared(dir))
		keygen.Env = []string{"COSIGN_PASSWORD=" + password, "CAASREL_RPM_PASSWORD=" + password}
		if out, err := keygen.CombinedOutput(); err != nil {
			return errors.New(string(out))
		}
		if err := testkeys.LowerCost(inShared(dir, "cosign.key"), password); err != nil {
			return err
		}
	}
	return nil
}

func missing(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is missing", what)
	}
	t.Skipf("%s is missing", what)
}

func tool(t *testing.T, name string) string {
	t.Helper()
	found := rig.Tool(name)
	if found == "" {
		missing(t, name)
	}
	return found
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type outcome struct {
	stdout, stderr string
	code           int
}

func (o outcome) all() string { return o.stdout + o.stderr }

func execute(t *testing.T, cmd *exec.Cmd) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func succeed(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	o := execute(t, cmd)
	if o.code != 0 {
		t.Fatalf("%s: exit %d\n%s", cmd, o.code, o.all())
	}
	return o.stdout
}

// judge prepares someone else's program.
func judge(t *testing.T, name string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(tool(t, name), args...)
	cmd.Env = append(os.Environ(), "HOME="+shared, "LC_ALL=C.UTF-8", "TZ=UTC")
	return cmd
}

func run(t *testing.T, name string, args ...string) string {
	t.Helper()
	return succeed(t, judge(t, name, args...))
}

// asRoot runs a program as root, or as the root of a user namespace.
func asRoot(t *testing.T, name string, args ...string) *exec.Cmd {
	t.Helper()
	if os.Getuid() == 0 {
		return judge(t, name, args...)
	}
	return judge(t, "unshare", append([]string{"--map-root-user", tool(t, name)}, args...)...)
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("missing %q in:\n%s", want, text)
		}
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	must(t, json.Unmarshal([]byte(text), &value))
	return value
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
}

func testdata(path ...string) string {
	abs, _ := filepath.Abs(filepath.Join(append([]string{"testdata"}, path...)...))
	return abs
}

// workspace is a folder in which caasrel runs.
type workspace struct {
	t   *testing.T
	dir string
	env []string
}

func newWorkspace(t *testing.T, copyOf string) *workspace {
	t.Helper()
	w := &workspace{t, t.TempDir(), []string{
		"PATH=" + inShared("bin"), "HOME=" + t.TempDir(), "COSIGN_PASSWORD=" + password, "CAASREL_RPM_PASSWORD=" + password,
	}}
	if copyOf != "" {
		must(t, os.CopyFS(w.dir, os.DirFS(copyOf)))
	}
	return w
}

var stockTemplate = sync.OnceValue(func() error {
	_, err := rig.Stock(inShared("bin/caasrel"), inShared("stock"), inShared("mirror"))
	return err
})

// stock returns a copy of the stock workspace, on real binaries and a warm cache.
func stock(t *testing.T) *workspace {
	t.Helper()
	if rig.Binary("kube-apiserver") == "" {
		missing(t, "Kubernetes")
	}
	must(t, stockTemplate())
	w := newWorkspace(t, inShared("stock"))
	w.env = append(w.env, "CAASREL_CACHE="+inShared("cache"))
	return w
}

func (w *workspace) path(name string) string { return filepath.Join(w.dir, name) }

func (w *workspace) command(args ...string) *exec.Cmd {
	cmd := exec.Command(inShared("bin/caasrel"), args...)
	cmd.Dir, cmd.Env = w.dir, w.env
	return cmd
}

func (w *workspace) ok(args ...string) string {
	w.t.Helper()
	return succeed(w.t, w.command(args...))
}

// fails expects exit 1, and returns all output.
func (w *workspace) fails(args ...string) string {
	w.t.Helper()
	o := execute(w.t, w.command(args...))
	if o.code != 1 {
		w.t.Fatalf("caasrel %v: exit %d, want 1\n%s", args, o.code, o.all())
	}
	return o.all()
}

func (w *workspace) build(args ...string) *releases.Record {
	w.t.Helper()
	return decode[*releases.Record](w.t, w.ok(append([]string{"build", "--json"}, args...)...))
}

// pushTo has later commands push to a registry, and sign.
func (w *workspace) pushTo(registry string) {
	w.env = append(w.env, "CAASREL_REGISTRY="+registry, "CAASREL_KEY="+inShared("keys/cosign.key"))
}

func (w *workspace) edit(name, old, replacement string) {
	w.t.Helper()
	text := read(w.t, w.path(name))
	if !strings.Contains(text, old) {
		w.t.Fatalf("%s lacks %q", name, old)
	}
	write(w.t, w.path(name), strings.ReplaceAll(text, old, replacement))
}

func startRegistry(t *testing.T) (address string, stop func()) {
	t.Helper()
	tool(t, "docker-registry")
	address, stop, err := rig.StartRegistry(t.TempDir())
	must(t, err)
	t.Cleanup(stop)
	return address, stop
}

func serve(t *testing.T, handler http.Handler) (address string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// meteredRegistry returns a real registry, behind a proxy that counts writes.
func meteredRegistry(t *testing.T) (string, *rig.Meter) {
	t.Helper()
	behind, _ := startRegistry(t)
	meter := &rig.Meter{Next: rig.Forward(behind)}
	return serve(t, meter), meter
}

func cosignVerify(t *testing.T, key string, references ...string) *exec.Cmd {
	t.Helper()
	return judge(t, "cosign", append([]string{"verify", "--insecure-ignore-tlog", "--key", key}, references...)...)
}

// digests lists what must be equal between two builds of the same release.
func digests(r *releases.Record) string {
	var lines []string
	for _, rpm := range r.RPMs() {
		lines = append(lines, rpm.File+" "+rpm.Digest)
	}
	for _, image := range r.Images() {
		lines = append(lines, image.Name+":"+image.Tag+" "+image.Digest)
	}
	return strings.Join(lines, "\n")
}
