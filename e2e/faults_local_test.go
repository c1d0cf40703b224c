//go:build e2e

package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/caasrel/caasrel/e2e/internal/rig"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases"
)

// localPatience bounds the wait for an event that should come at once.
const localPatience = time.Minute

// localTally counts faults, and logs the count when the test ends.
func localTally(t *testing.T) *int {
	injected := new(int)
	t.Cleanup(func() {
		if !t.Failed() {
			t.Logf("faults injected and survived: %d", *injected)
		}
	})
	return injected
}

// localRelease is a release of the small workspace that has not begun: its
// cache, its scratch folder and its part of the registry are empty.
type localRelease struct {
	*workspace
	cache, scratch, registry, prefix string
	// flags go to each build.
	flags []string
}

var localPrefixes atomic.Int64

func newLocalRelease(t *testing.T, registry, through string) localRelease {
	r := localRelease{newWorkspace(t, testdata("small")), t.TempDir(), t.TempDir(), registry, fmt.Sprint("run", localPrefixes.Add(1)), nil}
	r.env = append(r.env, "CAASREL_CACHE="+r.cache, "TMPDIR="+r.scratch)
	r.pushTo(through + "/" + r.prefix)
	return r
}

func localFiles(t *testing.T, dirs ...string) (files []string) {
	t.Helper()
	for _, dir := range dirs {
		must(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
			if err == nil && d.Type().IsRegular() {
				files = append(files, path)
			}
			return err
		}))
	}
	return files
}

// whole checks that no file with a final name is half-written.
func (r localRelease) whole() {
	r.t.Helper()
	for _, path := range localFiles(r.t, r.dir, r.cache) {
		switch name := filepath.Base(path); {
		case safefile.IsTemp(name):
		case strings.HasSuffix(name, ".rpm"):
			contains(r.t, run(r.t, "rpm", "--dbpath", r.t.TempDir(), "-K", path), "digests OK")
		case strings.HasSuffix(name, ".json"):
			equal(r.t, path+" is JSON", json.Valid([]byte(read(r.t, path))), true)
		case filepath.Base(filepath.Dir(path)) == "blobs":
			equal(r.t, "a blob's digest", store.Digest([]byte(read(r.t, path))), "sha256:"+name)
		}
	}
}

func (r localRelease) ask(path string) (http.Header, string) {
	r.t.Helper()
	req, err := http.NewRequest(http.MethodGet, "http://"+r.registry+"/v2/"+r.prefix+"/"+path, nil)
	must(r.t, err)
	req.Header.Set("Accept", "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json")
	resp, err := http.DefaultClient.Do(req)
	must(r.t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	must(r.t, err)
	return resp.Header, string(body)
}

// resolve returns the digest that a tag stands for, or "".
func (r localRelease) resolve(name, tag string) string {
	r.t.Helper()
	header, _ := r.ask(name + "/manifests/" + tag)
	return header.Get("Docker-Content-Digest")
}

// signedTags checks that each tag has a signature, and returns how many tags there are beside leases.
func (r localRelease) signedTags() (count int) {
	r.t.Helper()
	for _, name := range []string{"app", indexRepository} {
		_, listing := r.ask(name + "/tags/list")
		for _, tag := range decode[struct{ Tags []string }](r.t, listing).Tags {
			// A build's manifest only keeps blobs from being collected, and nobody pulls it.
			if strings.HasPrefix(tag, "sha256-") || strings.HasPrefix(tag, "build_") {
				continue
			}
			digest := r.resolve(name, tag)
			if digest == "" {
				continue // The registry lists a tag that it is still writing for a build that was killed.
			}
			_, signature := r.ask(name + "/manifests/" + strings.Replace(digest, ":", "-", 1) + ".sig")
			contains(r.t, signature, "dev.cosignproject.cosign/signature")
			if !strings.HasPrefix(tag, "claim_") {
				count++
			}
		}
	}
	return count
}

// smallTags counts the tag of the small workspace's image, and the index tags of its version, RPM and image.
const smallTags = 4

// recovers checks what a fault left, and that the next build finishes the
// release and clears the leftovers.
func (r localRelease) recovers(want string) {
	r.t.Helper()
	r.whole()
	r.signedTags()
	r.ageLeftovers()
	equal(r.t, "digests", digests(r.build(r.flags...)), want)
	tags := smallTags
	if slices.Contains(r.flags, "--name") {
		tags++
	}
	equal(r.t, "signed tags", r.signedTags(), tags)
	equal(r.t, "leftovers", strings.Join(r.leftovers(), " "), "")
	r.whole()
	r.ok("verify", "dist/release.json", "--key", inShared("keys/cosign.pub"))
}

// ageLeftovers is needed because the newest are spared, in case their owner is alive.
func (r localRelease) ageLeftovers() {
	for _, path := range r.leftovers() {
		must(r.t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	}
}

func (r localRelease) leftovers() []string {
	found, err := filepath.Glob(filepath.Join(r.scratch, "*"))
	must(r.t, err)
	for _, path := range localFiles(r.t, r.dir, r.cache) {
		for _, candidate := range []string{path, filepath.Dir(path)} {
			if safefile.IsTemp(filepath.Base(candidate)) {
				found = append(found, candidate)
			}
		}
	}
	return found
}

// localKilled waits for a program, and reports whether a signal ended it.
func localKilled(t *testing.T, cmd *exec.Cmd) bool {
	t.Helper()
	if err := cmd.Wait(); cmd.ProcessState.Exited() {
		must(t, err)
	}
	return !cmd.ProcessState.Exited()
}

// localTripwire is a proxy that kills a build at one of its requests.
type localTripwire struct {
	next http.Handler
	// victim is locked while it starts, and until the registry has answered it.
	victim   sync.RWMutex
	process  *os.Process
	at       int64
	answered bool
	requests atomic.Int64
}

func (p *localTripwire) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	p.victim.RLock()
	defer p.victim.RUnlock()
	if p.requests.Add(1) != p.at {
		p.next.ServeHTTP(w, req)
		return
	}
	if p.answered { // The registry acts, but the build never hears of it.
		p.next.ServeHTTP(httptest.NewRecorder(), req)
	}
	_ = p.process.Kill()
	panic(http.ErrAbortHandler)
}

// kill ends a command at a request or after a delay, and reports whether it was still running.
func (p *localTripwire) kill(t *testing.T, cmd *exec.Cmd, request int64, answered bool, delay time.Duration) bool {
	p.victim.Lock()
	err := cmd.Start()
	p.process, p.at, p.answered = cmd.Process, request, answered
	p.requests.Store(0)
	p.victim.Unlock()
	must(t, err)
	defer time.AfterFunc(delay, func() { _ = cmd.Process.Kill() }).Stop()
	killed := localKilled(t, cmd)
	p.victim.Lock()
	defer p.victim.Unlock()
	p.at = 0
	return killed
}

func TestABuildSurvivesSIGKILL(t *testing.T) {
	t.Parallel()
	registry, _ := startRegistry(t)
	wire := &localTripwire{next: rig.Forward(registry)}
	proxy, injected := serve(t, wire), localTally(t)
	first, began := newLocalRelease(t, registry, proxy), time.Now()
	want := digests(first.build("--name", "one"))
	length, requests := float64(time.Since(began)), float64(wire.requests.Load())
	random, tagged := rand.New(rand.NewPCG(7, 50)), map[int]int{}
	const each = 20
	for i := range 2 * each {
		// One moment in each slice of the run, by time and then by request. If
		// the build is over by then, the moment moves forward.
		for part := (float64(i%each) + random.Float64()) / each; ; part *= 0.9 {
			r, request, delay := newLocalRelease(t, registry, proxy), int64(0), time.Duration(part*length)
			if i >= each {
				request, delay = 1+int64(part*(2-part)*requests), localPatience // Denser at the end, where tags are set.
			}
			r.flags = []string{"--name", "one"}
			if !wire.kill(t, r.command("build", "--name", "one"), request, i%2 == 1, delay) {
				continue
			}
			*injected++
			tagged[r.signedTags()]++
			if r.resolve(indexRepository, "release_one") != "" {
				r.ok(trusting("verify", "--deep", "oci://"+proxy+"/"+r.prefix+":one")...)
			}
			if r.recovers(want); t.Failed() {
				t.Fatalf("killed at request %d or after %s", request, delay)
			}
			break
		}
	}
	t.Logf("kills by the number of tags that were set: %v", tagged)
}

// localPins is how many files repeat the version. Writing them takes long enough to be hit.
const localPins = 100

func localPin(i int) string { return fmt.Sprintf("pins/%03d.txt", i) }

func localPinned(t *testing.T, pins int) *workspace {
	w := newWorkspace(t, testdata("small"))
	list := "pins:\n"
	for i := range pins {
		write(t, w.path(localPin(i)), "app:v1.0.0\n")
		list += "  - {file: ../../" + localPin(i) + ", match: 'app:v{version}'}\n"
	}
	w.edit("components/app/component.yaml", "images:", list+"images:")
	return w
}

// localBumped counts the files at 1.1.0, and checks that the others are intact.
func localBumped(w *workspace, pins int) (count int) {
	w.t.Helper()
	for i := range pins {
		if text := read(w.t, w.path(localPin(i))); text == "app:v1.1.0\n" {
			count++
		} else {
			equal(w.t, localPin(i), text, "app:v1.0.0\n")
		}
	}
	text, old := read(w.t, w.path("components/app/app.spec")), read(w.t, testdata("small/components/app/app.spec"))
	if strings.Contains(text, "Version: 1.1.0\n") && strings.HasSuffix(text, "- First release\n") {
		return count + 1
	}
	equal(w.t, "the spec", text, old)
	return count
}

// It runs alone, because its kills must land within milliseconds.
func TestABumpSurvivesSIGKILL(t *testing.T) {
	random, injected, halfway := rand.New(rand.NewPCG(7, 20)), localTally(t), 0
	for try := 0; *injected < 20 && try < 200; try++ {
		w := localPinned(t, localPins)
		cmd, watched := w.command("bump", "app", "--upstream", "1.1.0"), w.path(localPin(random.IntN(localPins)))
		must(t, cmd.Start())
		if try%4 == 0 {
			time.Sleep(time.Duration(random.IntN(30)) * time.Millisecond)
		} else {
			for end := time.Now().Add(localPatience); read(t, watched) == "app:v1.0.0\n" && time.Now().Before(end); {
				time.Sleep(50 * time.Microsecond)
			}
		}
		if _ = cmd.Process.Kill(); !localKilled(t, cmd) {
			continue
		}
		*injected++
		if localBumped(w, localPins)%(localPins+1) != 0 {
			halfway++
		}
		w.ok("list")
		equal(t, "files out of step", localBumped(w, localPins)%(localPins+1), 0)
		equal(t, "a journal is left", safefile.Interrupted(w.dir), false)
	}
	if t.Logf("%d kills left the files out of step until the next command", halfway); halfway == 0 {
		t.Error("no kill came between two files")
	}
}

func TestASignalStopsScriptsAndCleansUp(t *testing.T) {
	t.Parallel()
	registry, _ := startRegistry(t)
	want, injected := digests(newLocalRelease(t, registry, registry).build()), localTally(t)
	// Every process of the script holds the pipe, which so ends when the last one does.
	const hang = `exec 9>"$PIPE"; trap '' INT TERM; (sleep 90; :) & echo started >&9; wait`
	for _, script := range []string{"%build\n" + hang, "%global slow %(" + hang + ")"} {
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
			r, pipe := newLocalRelease(t, registry, registry), filepath.Join(t.TempDir(), "pipe")
			r.edit("components/app/app.spec", "%install", script+"\n%install")
			r.env = append(r.env, "PIPE="+pipe)
			must(t, syscall.Mkfifo(pipe, 0o600))
			// A pipe can be written to on a read-only mount.
			write(t, r.path("caasrel.yaml"), read(t, r.path("caasrel.yaml"))+"\nsandbox: {read: ["+pipe+"]}\n")
			reader, err := os.OpenFile(pipe, os.O_RDONLY|syscall.O_NONBLOCK, 0)
			must(t, err)
			keeper, err := os.OpenFile(pipe, os.O_WRONLY, 0)
			must(t, err)
			must(t, reader.SetReadDeadline(time.Now().Add(localPatience)))
			cmd := r.command("build")
			must(t, cmd.Start())
			t.Cleanup(func() { _ = cmd.Process.Kill(); _ = reader.Close() })
			_, err = bufio.NewReader(reader).ReadString('\n')
			must(t, err)
			must(t, keeper.Close())

			sent := time.Now()
			must(t, cmd.Process.Signal(signal))
			_, err = io.ReadAll(reader)
			must(t, err)
			_ = cmd.Wait()
			t.Logf("%s in %.6s: over after %s", signal, script, time.Since(sent))
			*injected++
			if signal != syscall.SIGKILL {
				equal(t, "exit status", cmd.ProcessState.ExitCode(), 130)
				equal(t, "leftovers", strings.Join(r.leftovers(), " "), "")
			}
			r.edit("components/app/app.spec", script+"\n", "")
			r.recovers(want)
		}
	}
}

// localMounted runs caasrel from a script that has mounts of its own, and dir as $DIR.
func localMounted(w *workspace, script, dir string, args ...string) outcome {
	w.t.Helper()
	words := append([]string{"--map-root-user", "--mount", "sh", "-ec", script, "sh", "env", "-i", "-C", w.dir}, w.env...)
	cmd := judge(w.t, "unshare", append(append(words, inShared("bin/caasrel")), args...)...)
	cmd.Env = append(cmd.Env, "DIR="+dir)
	if execute(w.t, judge(w.t, "unshare", "--map-root-user", "--mount", "true")).code != 0 {
		missing(w.t, "a mount namespace")
	}
	return execute(w.t, cmd)
}

// localOnFullDisk runs caasrel with dir on a disk that has so many pages free.
// The script's own folder stays the one beneath the mount, and gets the result.
func localOnFullDisk(w *workspace, dir string, pages int, args ...string) outcome {
	w.t.Helper()
	must(w.t, os.MkdirAll(dir, 0o755))
	return localMounted(w, `cd "$DIR"; mount -t tmpfs -o size=8m tmpfs "$DIR"; cp -a . "$DIR"
		head -c `+strconv.Itoa(pages*os.Getpagesize())+` /dev/zero >"$DIR/.free"
		cat /dev/zero >"$DIR/.filler" 2>/dev/null || rm "$DIR/.free"
		status=0; "$@" || status=$?
		rm "$DIR/.filler"; find . -mindepth 1 -delete; cp -a "$DIR/." .; exit $status`, dir, args...)
}

func localBlamesTheDisk(t *testing.T, o outcome) {
	t.Helper()
	equal(t, "exit status", o.code, 1)
	contains(t, strings.ToLower(o.stderr), "no space left on device", "hint: free some space")
}

// The disk grows by a page until the command fits, so that each write fails in turn.
func TestABuildSurvivesAFullDisk(t *testing.T) {
	t.Parallel()
	registry, _ := startRegistry(t)
	want := digests(newLocalRelease(t, registry, registry).build())
	for _, full := range []string{"output", "cache", "scratch"} {
		t.Run(full, func(t *testing.T) {
			injected := localTally(t)
			for pages := 0; !t.Failed(); pages++ {
				r := newLocalRelease(t, registry, registry)
				o := localOnFullDisk(r.workspace, map[string]string{"output": r.path("dist"), "cache": r.cache, "scratch": r.scratch}[full], pages, "build")
				if r.recovers(want); o.code == 0 && pages > 0 {
					break
				}
				*injected++
				localBlamesTheDisk(t, o)
			}
		})
	}
}

func TestABumpSurvivesAFullDisk(t *testing.T) {
	t.Parallel()
	const pins = 3
	injected := localTally(t)
	for pages := 0; !t.Failed(); pages++ {
		w := localPinned(t, pins)
		// Large and last, so that the disk can fill up when the others are written.
		write(t, w.path("pins/z.txt"), "app:v1.0.0\n"+strings.Repeat("#\n", os.Getpagesize()))
		w.edit("components/app/component.yaml", "images:", "  - {file: ../../pins/z.txt, match: 'app:v{version}'}\nimages:")
		o := localOnFullDisk(w, w.dir, pages, "bump", "app", "--upstream", "1.1.0")
		if o.code == 0 && pages > 0 {
			equal(t, "files bumped", localBumped(w, pins), pins+1)
			break
		}
		*injected++
		localBlamesTheDisk(t, o)
		equal(t, "files bumped on a full disk", localBumped(w, pins), 0)
		w.ok("bump", "app", "--upstream", "1.1.0")
		equal(t, "files bumped afterwards", localBumped(w, pins), pins+1)
		equal(t, "the large file", read(t, w.path("pins/z.txt")), "app:v1.1.0\n"+strings.Repeat("#\n", os.Getpagesize()))
	}
}

func TestABuildSurvivesAReadOnlyCache(t *testing.T) {
	t.Parallel()
	registry, _ := startRegistry(t)
	warm, cold, blocked := newLocalRelease(t, registry, registry), newLocalRelease(t, registry, registry), newLocalRelease(t, registry, registry)
	want, injected := digests(warm.build()), localTally(t)
	must(t, os.RemoveAll(warm.path("dist")))
	check := func(r localRelease, o outcome) {
		*injected++
		equal(t, "exit status", o.code, 0)
		contains(t, o.stderr, "results will not be kept")
		equal(t, "digests", digests(decode[*releases.Record](t, o.stdout)), want)
		r.recovers(want)
	}
	for _, r := range []localRelease{warm, cold} {
		check(r, localMounted(r.workspace, `mount --bind -o ro "$DIR" "$DIR"; exec "$@"`, r.cache, "build", "--json"))
	}
	blocked.env = append(blocked.env, "CAASREL_CACHE="+blocked.path("caasrel.yaml/cache"))
	check(blocked, execute(t, blocked.command("build", "--json")))
}

// localTogether runs a command twice, and holds both back until both want the workspace.
func localTogether(w *workspace, args ...string) []*strings.Builder {
	outputs := []*strings.Builder{{}, {}}
	w.t.Helper()
	unlock, err := safefile.Lock(w.t.Context(), w.dir, nil)
	must(w.t, err)
	var running sync.WaitGroup
	defer running.Wait()
	defer unlock()
	for i := range outputs {
		cmd := w.command(args...)
		cmd.Stdout = outputs[i]
		stderr, err := cmd.StderrPipe()
		must(w.t, err)
		must(w.t, cmd.Start())
		limit := time.AfterFunc(localPatience, func() { _ = cmd.Process.Kill() })
		lines := bufio.NewReader(stderr)
		first, _ := lines.ReadString('\n')
		contains(w.t, first, "waiting for another caasrel")
		running.Go(func() {
			defer limit.Stop()
			rest, _ := io.ReadAll(lines)
			if err := cmd.Wait(); err != nil {
				w.t.Errorf("caasrel %v: %v\n%s", args, err, rest)
			}
		})
	}
	return outputs
}

func TestTwoCommandsAtOnce(t *testing.T) {
	t.Parallel()
	registry, _ := startRegistry(t)
	want, injected := digests(newLocalRelease(t, registry, registry).build()), localTally(t)
	r := newLocalRelease(t, registry, registry)
	for _, output := range localTogether(r.workspace, "build", "--json") {
		equal(t, "digests", digests(decode[*releases.Record](t, output.String())), want)
	}
	r.recovers(want)
	*injected++

	localTogether(r.workspace, "bump", "app")
	contains(t, read(t, r.path("components/app/app.spec")), "Release: 3%", " - 1.0.0-3\n", " - 1.0.0-2\n", " - 1.0.0-1\n")
	*injected++
}
