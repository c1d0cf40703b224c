//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/caasrel/caasrel/e2e/internal/rig"
	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/releases/sbom"
)

// requestLog lists what a server was asked, as "METHOD PATH".
type requestLog struct {
	next http.Handler
	mu   sync.Mutex
	seen []string
}

func (l *requestLog) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	l.mu.Lock()
	l.seen = append(l.seen, req.Method+" "+req.URL.Path)
	l.mu.Unlock()
	l.next.ServeHTTP(w, req)
}

// gets returns the number of GET requests that have some text in their path.
func (l *requestLog) gets(text string) (n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, request := range l.seen {
		if strings.HasPrefix(request, "GET ") && strings.Contains(request, text) {
			n++
		}
	}
	return n
}

func (l *requestLog) reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.seen = nil
}

// freshSite has a component whose image and RPM each hold a large file from a locked URL.
// The image's is a stand-in for the scheduler, which counts its runs.
type freshSite struct {
	*workspace
	registry, origin *requestLog
	meter            *rig.Meter
	address, runs    string
}

const freshSpec = `Name: app
Version: 1.0
Release: 1
Summary: An application
License: MIT
Source0: %s/tool
Source1: settings.txt

%%description
An application.

%%install
install -D -m 0755 %%{SOURCE0} %%{buildroot}/usr/bin/tool
install -D -m 0644 %%{SOURCE1} %%{buildroot}/etc/app/settings.txt

%%files
/usr/bin/tool
/etc/app/settings.txt

%%changelog
`

const freshComponent = `images:
  - name: app
    files:
      - {src: "%s/kube-scheduler", dst: /kube-scheduler, mode: "0755"}
      - {src: settings.txt, dst: /settings.txt}
      - {src: scheduler.yaml, dst: /etc/kubernetes/manifests/scheduler.yaml}
`

const freshPod = `apiVersion: v1
kind: Pod
metadata: {name: kube-scheduler, namespace: kube-system}
spec:
  containers:
    - name: kube-scheduler
      image: example.com/scheduler:1
      command: [/kube-scheduler, --leader-elect=true]
`

const freshProgram = `#!/bin/sh
echo "$@" >> %s
echo 'Flags:
      --config string   The settings.
      --leader-elect    Elects a leader.
      --master string   The API server.
  -h, --help            Shows this.'
exit 0
`

func noise(t *testing.T, seed byte) string {
	data := make([]byte, 5<<20)
	_, err := io.ReadFull(rand.NewChaCha8([32]byte{seed}), data)
	must(t, err)
	return string(data)
}

func newFreshSite(t *testing.T) freshSite {
	files := t.TempDir()
	s := freshSite{workspace: newWorkspace(t, ""), runs: filepath.Join(files, "runs"), origin: &requestLog{next: http.FileServer(http.Dir(files))}}
	write(t, filepath.Join(files, "tool"), noise(t, 1))
	write(t, filepath.Join(files, "kube-scheduler"), fmt.Sprintf(freshProgram, s.runs)+noise(t, 2))
	origin := "http://" + serve(t, s.origin)
	// The stand-in counts its runs in a file, which a sandbox would not let it write.
	write(t, s.path("caasrel.yaml"), "version: 1\nsandbox: false\n")
	write(t, s.path("components/app/app.spec"), fmt.Sprintf(freshSpec, origin))
	write(t, s.path("components/app/component.yaml"), fmt.Sprintf(freshComponent, origin))
	write(t, s.path("components/app/scheduler.yaml"), freshPod)
	write(t, s.path("components/app/settings.txt"), "first\n")
	behind, _ := startRegistry(t)
	s.meter = &rig.Meter{Next: rig.Forward(behind)}
	s.registry = &requestLog{next: s.meter}
	s.address = serve(t, s.registry) + "/caas"
	s.pushTo(s.address)
	return s
}

// empty makes the machine a new runner, and starts all counts again.
func (s freshSite) empty() {
	s.env = append(s.env, "CAASREL_CACHE="+s.t.TempDir())
	must(s.t, os.RemoveAll(s.path("dist")))
	write(s.t, s.runs, "")
	s.registry.reset()
	s.origin.reset()
	s.meter.Writes.Store(0)
	s.meter.Bytes.Store(0)
}

func (s freshSite) bump() {
	file := s.path("components/app/settings.txt")
	write(s.t, file, read(s.t, file)+"edited\n")
	s.env = append(s.env, "RPM_PACKAGER=Release Team <release@example.com>")
	s.ok("bump", "app")
}

// largeLayer returns the digest of the image's first layer.
func (s freshSite) largeLayer(record *releases.Record) string {
	manifest := netAsk(s.meter, "/v2/caas/app/manifests/"+record.Images()[0].Digest).Body.String()
	return decode[struct{ Layers []store.Blob }](s.t, manifest).Layers[0].Digest
}

// attestedSBOM returns the SBOM of the release's image.
func (s freshSite) attestedSBOM(record *releases.Record) string {
	store, err := images.Registry(record.Registry, images.Network{})
	must(s.t, err)
	key, err := images.LoadPublicKey("cosign.pub", []byte(read(s.t, inShared("keys/cosign.pub"))))
	must(s.t, err)
	document, err := store.Predicate(s.t.Context(), "app", record.Images()[0].Digest, sbom.SPDXType, key)
	must(s.t, err)
	return string(document)
}

// pages returns the numbers in the tags of the remote cache.
func (s freshSite) pages() []string {
	tags := decode[struct{ Tags []string }](s.t, netAsk(s.meter, "/v2/caas/caasrel-markers/tags/list").Body.String()).Tags
	tags = slices.DeleteFunc(tags, func(tag string) bool { return !strings.HasPrefix(tag, "file_") })
	for i, tag := range tags {
		tags[i] = tag[len("file_")+64:]
	}
	slices.Sort(tags)
	return tags
}

func TestAnEmptyRunnerUsesNotesOfLargeFiles(t *testing.T) {
	t.Parallel()
	s := newFreshSite(t)
	first := s.build()
	layer := s.largeLayer(first)
	contains(t, read(t, s.runs), "--help")
	equal(t, "pages of two files and the image", fmt.Sprint(s.pages()), "[_1 _1 _1]")

	s.empty()
	equal(t, "an unchanged release", digests(s.build()), digests(first))
	equal(t, "writes", s.meter.Writes.Load(), 0)
	equal(t, "fetches", s.origin.gets(""), 0)
	equal(t, "runs of the program", read(t, s.runs), "")
	equal(t, "downloads of the large layer", s.registry.gets(layer), 0)
	equal(t, "lists of tags", s.registry.gets("/tags/list"), 0)

	s.bump()
	s.empty()
	second := s.build()
	equal(t, "fetches after an edit", s.origin.gets(""), 0)
	equal(t, "runs of the program after an edit", read(t, s.runs), "")
	equal(t, "downloads of the large layer after an edit", s.registry.gets(layer), 0)
	equal(t, "downloads of the large chunk", s.registry.gets(second.RPMs()[0].Chunks[1].Digest), 1)
	equal(t, "lists of index tags after an edit", s.registry.gets(indexRepository+"/tags/list"), 2)
	equal(t, "reads of the earlier version's index tags", s.registry.gets("1.0-1"), 0)
	equal(t, "under 100 kB uploaded", s.meter.Bytes.Load() < 100_000, true)
	equal(t, "pages after an edit", fmt.Sprint(s.pages()), "[_1 _1 _1 _1]")
	s.ok(trusting("verify", "dist")...)
	run(t, "rpm", "-K", "--nosignature", s.path(path.Join("dist", second.RPMs()[0].File)))
	run(t, "skopeo", "--insecure-policy", "copy", "--src-tls-verify=false", "docker://"+second.Registry+"/app:"+second.Images()[0].Tag, "dir:"+t.TempDir())
	cached := s.attestedSBOM(second)

	// Another registry has no cache entries.
	s.empty()
	other := s.build("--registry", second.Registry+"/other")
	equal(t, "a build without cache entries", digests(other), digests(second))
	equal(t, "its fetches", s.origin.gets(""), 2)
	equal(t, "its SBOM", s.attestedSBOM(other), cached)
}

func TestOnlyATrustedKeysNotesCount(t *testing.T) {
	t.Parallel()
	s := newFreshSite(t)
	s.build("--key", inShared("other-keys/cosign.key"))

	s.bump()
	s.empty()
	s.build()
	contains(t, read(t, s.runs), "--help")
	equal(t, "fetches", s.origin.gets(""), 2)
	equal(t, "pages", fmt.Sprint(s.pages()), "[_1 _1 _1 _1 _2 _2]")

	s.bump()
	s.empty()
	s.build()
	equal(t, "runs with the key's own cache entries", read(t, s.runs), "")
	equal(t, "fetches with them", s.origin.gets("kube-scheduler"), 0)

	s.empty()
	s.build("--no-cache")
	contains(t, read(t, s.runs), "--help")
}

func TestPublishNotesWhatItHasMadeAgain(t *testing.T) {
	t.Parallel()
	s := newFreshSite(t)
	keyless := func() *releases.Record {
		s.empty()
		return s.build("--no-sign")
	}
	write(t, s.path("caasrel.yaml"), "version: 1\nsigning: {trust: ["+inShared("keys/cosign.pub")+"]}\n")
	keyless()
	equal(t, "writes of the job with no key", s.meter.Writes.Load(), 0)
	s.ok("publish", "dist", "--out", t.TempDir())
	equal(t, "pages", fmt.Sprint(s.pages()), "[_1 _1]")

	// The signing job ran no program, so it has cached no answers. Without the pod nothing asks for any.
	s.edit("components/app/component.yaml", "      - {src: scheduler.yaml, dst: /etc/kubernetes/manifests/scheduler.yaml}\n", "")
	must(t, os.Remove(s.path("components/app/scheduler.yaml")))
	s.bump()
	second := keyless()
	equal(t, "fetches", s.origin.gets(""), 0)
	contains(t, strings.Join(s.registry.seen, "\n"), "HEAD /v2/caas/app/blobs/", "HEAD /v2/caas/caasrel-markers/blobs/"+second.RPMs()[0].Chunks[1].Digest)
	s.ok("publish", "dist", "--out", t.TempDir())
	equal(t, "pages after the second release", fmt.Sprint(s.pages()), "[_1 _1]")

	s.empty()
	equal(t, "a build without cache entries", digests(s.build("--no-sign", "--registry", s.address+"/other")), digests(second))
}

func TestANoteOfALostLayerIsPassedOver(t *testing.T) {
	t.Parallel()
	s := newFreshSite(t)
	layer := s.largeLayer(s.build())
	answer := httptest.NewRecorder()
	s.meter.ServeHTTP(answer, httptest.NewRequest(http.MethodDelete, "http://localhost/v2/caas/app/blobs/"+layer, nil))
	equal(t, "the clean-up", answer.Code, http.StatusAccepted)

	s.bump()
	s.empty()
	equal(t, "the layer made again", s.largeLayer(s.build()), layer)
	equal(t, "fetches", s.origin.gets("kube-scheduler"), 1)
	s.ok(trusting("verify", "dist")...)
}

// The other scenes have no large file, and so make none of these requests.
func TestNetworkFaultsAtNotes(t *testing.T) {
	t.Parallel()
	address, _ := startRegistry(t)
	registry := rig.Forward(address)
	scene := netScene{
		server: registry,
		prepare: func(w *workspace, address, unique string) []string {
			write(w.t, w.path("components/app/settings.txt"), strings.Repeat("a line of settings\n", 60_000))
			return []string{"build", "--registry", address + "/" + unique, "--key", inShared("keys/cosign.key")}
		},
		check: func(t *testing.T, unique string, _ bool) { netSignedTags(t, registry, unique) },
	}
	w, build := scene.open(t, &netProxy{}, "case0")
	w.ok(build...)
	clean := netRecord(t, w)
	const page = " /v2/*caasrel-markers/manifests/file_*_1"
	for i, p := range []*netProxy{
		{shape: "GET" + page, faults: []netFault{netStatus(500), netReset}},
		{shape: "PUT" + page, faults: []netFault{netStatus(502), netReset}},
		{shape: "GET" + page, faults: []netFault{netStatus(503)}, endless: true},
		{shape: "PUT" + page, faults: []netFault{netStatus(503)}, endless: true},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			scene.suffer(t, p, fmt.Sprint("case", i+1), clean)
		})
	}
}
