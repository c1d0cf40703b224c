//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/crane"

	"github.com/caasrel/caasrel/e2e/internal/rig"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases"
)

// netFault spoils one request. The build must show its cause.
type netFault struct {
	name, cause string
	inject      func(w http.ResponseWriter, req *http.Request, next http.Handler)
}

func netStatus(code int) netFault {
	return netFault{strconv.Itoa(code), "answered " + strconv.Itoa(code), func(w http.ResponseWriter, req *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, req.Body)
		if code == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "1")
		}
		w.WriteHeader(code)
	}}
}

// netHalfAnswer sends the headers and half of the body.
func netHalfAnswer(w http.ResponseWriter, req *http.Request, next http.Handler) {
	whole := httptest.NewRecorder()
	next.ServeHTTP(whole, req)
	maps.Copy(w.Header(), whole.Header())
	w.Header().Set("Content-Length", strconv.Itoa(whole.Body.Len()))
	w.WriteHeader(whole.Code)
	_, _ = w.Write(whole.Body.Next(whole.Body.Len() / 2))
	_ = http.NewResponseController(w).Flush()
}

var (
	// A reset comes after the server has acted, so that a retry finds the work done.
	netReset = netFault{"reset", "connection reset", func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		next.ServeHTTP(httptest.NewRecorder(), req)
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_ = conn.(*net.TCPConn).SetLinger(0)
			_ = conn.Close()
		}
	}}
	netStall = netFault{"stall", "was silent for", func(_ http.ResponseWriter, req *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, req.Body)
		<-req.Context().Done()
	}}
	netCut       = netFault{"cut body", "unexpected EOF", netHalfAnswer}
	netStallBody = netFault{"stalled body", "was silent for", func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		netHalfAnswer(w, req, next)
		<-req.Context().Done()
	}}

	// Each row hits one build, a fault after the other.
	netRows     = [][]netFault{{netStatus(429), netStatus(500), netReset}, {netStall, netStatus(502), netStatus(503)}}
	netBodyRow  = []netFault{netCut, netStallBody}
	netVariable = regexp.MustCompile(`[0-9a-f]{64}|[0-9a-f]{8}-[0-9a-f-]{27}|case\d+/|claim_\d+_[a-z0-9]+|\.[0-9a-f]{16}\b`)
)

// netProxy injects faults into the requests of one shape, after it has let skip
// of them pass. Requests run at once, so only their number by shape is steady.
type netProxy struct {
	next    http.Handler
	shape   string
	skip    int
	faults  []netFault
	endless bool

	mu       sync.Mutex
	seen     map[string]int
	injected []netFault
	healed   bool
}

func (p *netProxy) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	shape := req.Method + " " + netVariable.ReplaceAllString(req.URL.Path, "*")
	p.mu.Lock()
	n := p.seen[shape] - p.skip
	p.seen[shape]++
	if p.healed || shape != p.shape || n < 0 || n >= len(p.faults) && !p.endless {
		p.mu.Unlock()
		p.next.ServeHTTP(w, req)
		return
	}
	fault := p.faults[n%len(p.faults)]
	p.injected = append(p.injected, fault)
	p.mu.Unlock()
	next := p.next
	if p.endless && fault.name == netReset.name {
		next = http.NotFoundHandler() // A write that arrives would let the build finish.
	}
	fault.inject(w, req, next)
}

func (p *netProxy) start(t *testing.T) (address string) {
	p.seen = map[string]int{}
	server := httptest.NewUnstartedServer(p)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Config.SetKeepAlivesEnabled(false) // Go resends unseen when a kept connection breaks.
	server.Start()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func (p *netProxy) heal() (injected []netFault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.healed = true
	return p.injected
}

// netScene is a command that uses a server.
type netScene struct {
	server http.Handler
	// prepare points a workspace at the proxy, and returns the command's arguments.
	prepare func(w *workspace, address, unique string) []string
	// hasBody says which shapes are answered with a body that can be cut.
	hasBody func(shape string) bool
	// rotate saves time: a request gets one row of faults and not all, and of
	// many requests with one shape only some are hit.
	rotate bool
	// succeeded, if set, looks at the result of a run under passing faults.
	succeeded func(w *workspace, output string)
	// check, if set, looks at the server after each build.
	check func(t *testing.T, unique string, finished bool)
}

// open returns a new workspace with an empty cache, and the command that builds it.
func (s netScene) open(t *testing.T, p *netProxy, unique string) (*workspace, []string) {
	w := newWorkspace(t, testdata("small"))
	w.env = append(w.env, "CAASREL_CACHE="+w.path(".cache"))
	p.next = s.server
	return w, s.prepare(w, p.start(t), unique)
}

// netPerShape bounds the requests of one shape that a rotating scene hits.
const netPerShape = 4

// netRecord returns the record in the output folder.
func netRecord(t *testing.T, w *workspace) *releases.Record {
	return decode[*releases.Record](t, read(t, w.path("dist/release.json")))
}

// netHasBody picks the reads of a registry that are sure to be answered with a body.
func netHasBody(shape string) bool {
	return strings.HasPrefix(shape, "GET") && (strings.Contains(shape, "/blobs/") || strings.HasSuffix(shape, "/tags/list"))
}

// cases returns passing faults at each request, and an endless one for each shape.
func (s netScene) cases(seen map[string]int) (all []*netProxy) {
	for i, shape := range slices.Sorted(maps.Keys(seen)) {
		rows := netRows
		if s.hasBody(shape) {
			rows = append(slices.Clone(rows), netBodyRow)
		}
		kinds := slices.Concat(rows...)
		if len(seen) > 1 {
			kinds = kinds[i%len(kinds):][:1]
		}
		for _, kind := range kinds {
			all = slices.Insert(all, 0, &netProxy{shape: shape, faults: []netFault{kind}, endless: true})
		}
		for skip := range seen[shape] {
			// The stride counts from the end, where the record and its files are.
			stride := 1 + seen[shape]/netPerShape
			if s.rotate && (seen[shape]-1-skip)%stride != 0 {
				continue
			}
			for n, row := range rows {
				if !s.rotate || n == (i+skip/stride)%len(rows) {
					all = append(all, &netProxy{shape: shape, skip: skip, faults: row})
				}
			}
		}
	}
	return all
}

func (s netScene) play(t *testing.T) {
	counter := &netProxy{}
	w, build := s.open(t, counter, "case0")
	w.ok(build...)
	clean := netRecord(t, w)
	requests := 0
	for _, n := range counter.seen {
		requests += n
	}
	var passing, endless atomic.Int64
	// The cases mostly wait, so more run at once than -parallel would let.
	var group sync.WaitGroup
	cases, slots := s.cases(counter.seen), make(chan struct{}, 24)
	for i, p := range cases {
		slots <- struct{}{}
		group.Go(func() {
			defer func() { <-slots }()
			name, total := fmt.Sprintf("%s after %d", p.faults[0].name, p.skip), &passing
			if p.endless {
				name, total = "endless "+p.faults[0].name, &endless
			}
			t.Run(name+" "+strings.ReplaceAll(p.shape, "/", " "), func(t *testing.T) {
				total.Add(int64(s.suffer(t, p, fmt.Sprint("case", i+1), clean)))
			})
		})
	}
	group.Wait()
	t.Logf("%d requests, %d cases: %d passing faults injected, and %d in outages", requests, len(cases), passing.Load(), endless.Load())
	if requests == 0 {
		t.Error("the build does not use the server")
	}
}

// suffer builds under faults and again without, and returns how many were injected.
func (s netScene) suffer(t *testing.T, p *netProxy, unique string, clean *releases.Record) int {
	w, build := s.open(t, p, unique)
	cmd := w.command(build...)
	if slices.ContainsFunc(p.faults, func(f netFault) bool { return f.cause == netStall.cause }) {
		cmd.Args = append(cmd.Args, "--timeout", netTimeout.String())
	}
	o := execute(t, cmd)
	injected := p.heal()
	if len(injected) == 0 && p.skip > 0 {
		t.Skip("this build needed fewer such requests")
	} else if len(injected) == 0 {
		t.Fatalf("no fault was injected\n%s", o.stderr)
	}
	switch {
	case p.endless:
		equal(t, "exit code", o.code, 1)
		_, failure, _ := strings.Cut(o.stderr, "error:")
		contains(t, o.stderr, "(5 of 5)")
		contains(t, failure, p.faults[0].cause, "hint: run the command again later")
	case o.code != 0:
		t.Fatalf("exit %d\n%s", o.code, o.stderr)
	default:
		equal(t, "digests", digests(netRecord(t, w)), digests(clean))
		if s.succeeded != nil {
			s.succeeded(w, o.stdout)
		}
		for _, fault := range injected {
			wait := ""
			if fault.name == "429" {
				wait = `[1-9][0-9.]*s ` // Retry-After outweighs the first waits, of milliseconds.
			}
			if !regexp.MustCompile(fault.cause + `.*; retrying in ` + wait).MatchString(o.stderr) {
				t.Errorf("no retry is shown for the %s:\n%s", fault.name, o.stderr)
			}
		}
	}
	netFilesAreWhole(t, w, clean)
	if s.check != nil {
		s.check(t, unique, !p.endless)
	}
	w.ok(build...)
	equal(t, "digests of the next run", digests(netRecord(t, w)), digests(clean))
	if s.check != nil {
		s.check(t, unique, true)
	}
	return len(injected)
}

// netTimeout leaves room for a registry that many builds share.
const netTimeout = 2 * time.Second

// netFilesAreWhole looks at the output and the cache.
func netFilesAreWhole(t *testing.T, w *workspace, clean *releases.Record) {
	t.Helper()
	must(t, filepath.WalkDir(w.dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, name := []byte(read(t, file)), entry.Name()
		switch inside := strings.TrimPrefix(file, w.dir); {
		case strings.Contains(inside, "tmp"):
			t.Errorf("%s is left behind", inside)
		case len(name) == 64 && (strings.Contains(inside, "/blobs/") || strings.Contains(inside, "/sha256/")):
			equal(t, inside, store.Digest(data), "sha256:"+name)
		case path.Ext(name) == ".rpm":
			equal(t, inside, store.Digest(data), clean.RPMs()[0].Digest)
		case path.Ext(name) == ".json":
			equal(t, inside+" is JSON", json.Valid(data), true)
		}
		return nil
	}))
}

// netAsk returns a registry's answer to a GET.
func netAsk(registry http.Handler, target string) *httptest.ResponseRecorder {
	req, answer := httptest.NewRequest(http.MethodGet, "http://localhost"+target, nil), httptest.NewRecorder()
	req.Header.Set("Accept", "application/vnd.oci.image.manifest.v1+json")
	registry.ServeHTTP(answer, req)
	return answer
}

// netSignedTags counts the release's tags below a path. They and the leases must have a signature.
func netSignedTags(t *testing.T, registry http.Handler, prefix string) (count int) {
	t.Helper()
	for _, name := range []string{"app", indexRepository} {
		repository := "/v2/" + prefix + "/" + name
		tags := decode[struct{ Tags []string }](t, netAsk(registry, repository+"/tags/list").Body.String()).Tags
		for _, tag := range tags {
			// A build's manifest only keeps blobs from a clean-up, and is never read.
			if strings.HasPrefix(tag, "sha256-") || strings.HasPrefix(tag, "build_") {
				continue
			}
			manifest := netAsk(registry, repository+"/manifests/"+tag)
			if manifest.Code == http.StatusNotFound {
				continue // The registry lists a tag that it is still writing for a build that has given up.
			}
			if !strings.HasPrefix(tag, "claim_") {
				count++
			}
			digest := store.Digest(manifest.Body.Bytes())
			if !slices.Contains(tags, "sha256-"+store.Hex(digest)+".sig") {
				t.Errorf("%s:%s is unsigned", name, tag)
			}
		}
	}
	return count
}

func TestNetworkFaultsInAPush(t *testing.T) {
	t.Parallel()
	address, _ := startRegistry(t)
	registry := rig.Forward(address)
	netScene{
		server: registry,
		rotate: true,
		prepare: func(_ *workspace, address, unique string) []string {
			return []string{"build", "--name", "one", "--registry", address + "/" + unique, "--key", inShared("keys/cosign.key")}
		},
		hasBody: netHasBody,
		check: func(t *testing.T, unique string, finished bool) {
			if tags := netSignedTags(t, registry, unique); finished {
				equal(t, "tags, with the release's name", tags, smallTags+1)
			}
		},
	}.play(t)
}

func TestNetworkFaultsInADownload(t *testing.T) {
	t.Parallel()
	content := bytes.Repeat([]byte("a line of a download\n"), 10_000)
	netScene{
		server: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) }),
		prepare: func(w *workspace, address, _ string) []string {
			w.edit("components/app/component.yaml", "src: settings.txt", `src: "http://`+address+`/settings.txt"`)
			return []string{"build"}
		},
		hasBody: func(string) bool { return true },
	}.play(t)
}

func TestNetworkFaultsInAPullOfABase(t *testing.T) {
	t.Parallel()
	address, _ := startRegistry(t)
	base, err := rig.Image(runtime.GOARCH, map[string][]byte{"program": bytes.Repeat([]byte("base"), 10_000)})
	must(t, err)
	must(t, crane.Push(base, address+"/base:1"))
	netScene{
		server: rig.Forward(address),
		prepare: func(w *workspace, address, _ string) []string {
			w.edit("components/app/component.yaml", "    files:", `    base: "`+address+"/base:1\"\n    files:")
			return []string{"build"}
		},
		hasBody: func(shape string) bool { return shape != "GET /v2/" },
	}.play(t)
}
