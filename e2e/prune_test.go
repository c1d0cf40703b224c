//go:build e2e

package e2e

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/crane"

	"github.com/caasrel/caasrel/e2e/internal/rig"
	"github.com/caasrel/caasrel/releases"
)

// aging is a workspace with one RPM and one image, and a real registry of its own.
type aging struct {
	*workspace
	// storage is the registry's folder, and host its own address. registry is behind a proxy.
	storage, host, registry string
	// intercept, if set, sees each request first, and reports whether it has answered.
	intercept atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
	size      int
}

func newAging(t *testing.T) *aging {
	t.Helper()
	tool(t, "docker-registry")
	a := &aging{workspace: newWorkspace(t, ""), storage: t.TempDir(), size: 1 << 10}
	host, stop, err := rig.StartRegistry(a.storage)
	must(t, err)
	t.Cleanup(stop)
	next := rig.Forward(host)
	a.host = host
	a.registry = serve(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if intercept := a.intercept.Load(); intercept == nil || !(*intercept)(w, req) {
			next.ServeHTTP(w, req)
		}
	})) + "/dev"
	a.pushTo(a.registry)
	write(t, a.path("components/app/component.yaml"), "images: [{name: app, files: [{src: data, dst: /data}]}]\n")
	return a
}

// version gives the workspace the content of a version, which no other shares.
func (a *aging) version(n int) {
	data := make([]byte, a.size)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(data)
	write(a.t, a.path("components/app/data"), string(data))
	write(a.t, a.path("components/app/app.spec"), fmt.Sprintf("Name: app\nVersion: 1\nRelease: %d\nSummary: s\nLicense: MIT\nBuildArch: noarch\nSource0: data\n"+
		"%%description\n%%install\ninstall -D -m 644 %%{SOURCE0} %%{buildroot}/opt/data\n%%files\n/opt/data\n", n))
}

func (a *aging) release(n int, flags ...string) {
	a.t.Helper()
	a.version(n)
	a.ok(append([]string{"build", "--name", fmt.Sprint(n)}, flags...)...)
}

func (a *aging) prune(flags ...string) []string {
	return append([]string{"prune", "oci://" + a.registry, "--key", inShared("keys/cosign.pub")}, flags...)
}

func (a *aging) verify(name string) []string {
	return []string{"verify", "oci://" + a.registry + ":" + name, "--deep", "--key", inShared("keys/cosign.pub")}
}

func (a *aging) on(intercept func(http.ResponseWriter, *http.Request) bool) {
	a.intercept.Store(&intercept)
}

// collect runs the registry's garbage collection, and returns the size of all that it then stores.
func collect(t *testing.T, storage string) (size int64) {
	t.Helper()
	run(t, "docker-registry", "garbage-collect", filepath.Join(storage, "config.yml"))
	must(t, fs.WalkDir(os.DirFS(storage), "data", func(_ string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		info, err := d.Info()
		if err == nil {
			size += info.Size()
		}
		return err
	}))
	return size
}

// manifestsIn counts a repository's manifests, with a tag or without.
func manifestsIn(t *testing.T, storage, repository string) int {
	t.Helper()
	links, err := filepath.Glob(filepath.Join(storage, "data/docker/registry/v2/repositories", repository, "_manifests/revisions/sha256/*/link"))
	must(t, err)
	return len(links)
}

func TestPruneLeavesLittleMoreThanTheKeptReleasesNeed(t *testing.T) {
	t.Parallel()
	aged, alone := newAging(t), newAging(t)
	aged.size, alone.size = 1<<20, 1<<20
	for n := 1; n <= 50; n++ {
		aged.release(n)
		if n > 47 {
			alone.release(n)
		}
	}
	before := collect(t, aged.storage)
	result := decode[releases.Pruning](t, aged.ok(aged.prune("--keep-last", "3", "--json")...))
	after, needed := collect(t, aged.storage), collect(t, alone.storage)
	t.Logf("%d bytes before, %d after, %d for three alone: %.3f times; it said %d freed", before, after, needed, float64(after)/float64(needed), result.Bytes)
	if after*10 > needed*12 {
		t.Error("that is more than 1.2 times")
	}
	if freed := before - after; result.Bytes < freed*99/100 || result.Bytes > freed*101/100 {
		t.Errorf("it has freed %d", freed)
	}
	equal(t, "the kept releases", strings.Join(result.Kept, " "), "48 49 50")
	for _, name := range result.Kept {
		aged.ok(aged.verify(name)...)
	}
	tags := run(t, "crane", "ls", aged.host+"/dev/"+releases.IndexRepository)
	equal(t, "old leases", strings.Count(tags, "claim_"), 0)
	equal(t, "cache pages", strings.Count(tags, "file_"), strings.Count(run(t, "crane", "ls", alone.host+"/dev/"+releases.IndexRepository), "file_"))
	aged.release(1)
	aged.ok(aged.verify("1")...)
}

func TestPruneSparesTheTagsOfUsers(t *testing.T) {
	t.Parallel()
	a := newAging(t)
	for n := 1; n <= 4; n++ {
		a.release(n, "--arch", "amd64,arm64")
	}
	app := a.host + "/dev/app"
	run(t, "crane", "tag", app+":1-1", "latest")
	run(t, "crane", "index", "filter", app+":1-2", "--platform", "linux/arm64", "--tag", app+":arm")
	contains(t, a.ok(a.prune("--keep", "4")...), "pruned 1, 2, 3", "the tag latest leads to it", "the tag arm leads to it")
	collect(t, a.storage)
	for _, tag := range []string{"latest", "arm", "1-4"} {
		run(t, "crane", "validate", "--remote", app+":"+tag)
	}
	succeed(t, cosignVerify(t, inShared("keys/cosign.pub"), app+":latest"))
	if tags := run(t, "crane", "ls", app); strings.Contains(tags, "1-2\n") || strings.Contains(tags, "1-3\n") {
		t.Errorf("the tags are %s", tags)
	}
}

func TestPruneDeletesNothingUnlessTheKeptReleasesAreWhole(t *testing.T) {
	t.Parallel()
	a := newAging(t)
	a.release(1)
	a.release(2)
	rpm := decode[*releases.Record](t, read(t, a.path("releases/2.json"))).RPMs()[0]
	run(t, "curl", "--fail", "--silent", "--request", "DELETE", "http://"+a.host+"/v2/dev/"+releases.IndexRepository+"/blobs/"+rpm.Digest)
	contains(t, a.fails(a.prune("--keep-last", "1")...), "nothing was deleted", rpm.File)
	collect(t, a.storage)
	a.ok(a.verify("1")...)
}

func TestPruneListsWhatARegistryWillNotDelete(t *testing.T) {
	t.Parallel()
	a := newAging(t)
	a.release(1)
	a.release(2)
	a.on(func(w http.ResponseWriter, req *http.Request) bool {
		if req.Method == http.MethodDelete {
			http.Error(w, `{"errors": [{"code": "UNSUPPORTED"}]}`, http.StatusMethodNotAllowed)
		}
		return req.Method == http.MethodDelete
	})
	o := execute(t, a.command(a.prune("--keep", "2", "--json")...))
	equal(t, "the exit code", o.code, 1)
	a.ok(a.verify("1")...)
	for _, m := range decode[releases.Pruning](t, o.stdout).Deletable {
		run(t, "crane", "delete", a.host+"/dev/"+m.Repository+"@"+m.Digest)
	}
	collect(t, a.storage)
	contains(t, a.ok(a.prune("--keep", "2")...), "pruned 1")
	a.ok(a.verify("2")...)
	contains(t, a.fails(a.verify("1")...), "was pruned")
}

// endPrunes releases the leases of killed prunes, so that the next build need not wait to see them dead.
func endPrunes(t *testing.T, registry string) {
	t.Helper()
	markers := registry + "/" + releases.IndexRepository
	tags, err := crane.ListTags(markers)
	must(t, err)
	for _, tag := range tags {
		if strings.HasPrefix(tag, "prune_") && !strings.HasSuffix(tag, ".done") {
			must(t, crane.Tag(markers+":"+tag, tag+".done"))
		}
	}
}

// killedRuns runs a prune again and again, and kills each once the registry has taken one more of its changes. It returns how many it killed.
func killedRuns(t *testing.T, registry string, command func(proxy string) *exec.Cmd) (killed int) {
	t.Helper()
	var mu sync.Mutex
	var running *exec.Cmd
	var dead bool
	seen := map[string]bool{}
	next := rig.Forward(registry)
	proxy := serve(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		// Every run has leases and probes of its own.
		changes := req.Method == http.MethodDelete || req.Method == http.MethodPut && strings.Contains(req.URL.Path, "/manifests/")
		if !changes || strings.Contains(req.URL.Path, "/prune_") || strings.Contains(req.URL.Path, "/claim_0_") || req.Method == http.MethodPut && strings.Contains(req.URL.Path, "/sha256:") {
			next.ServeHTTP(w, req)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		if dead {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		next.ServeHTTP(w, req)
		if change := req.Method + req.URL.Path; !seen[change] {
			seen[change], dead = true, true
			_ = running.Process.Kill()
		}
	}))
	for ; killed < 200; killed++ {
		mu.Lock()
		running, dead = command(proxy), false
		var output strings.Builder
		running.Stderr = &output
		err := running.Start()
		mu.Unlock()
		must(t, err)
		err = running.Wait()
		mu.Lock()
		wasKilled := dead
		mu.Unlock()
		if !wasKilled {
			if err != nil {
				t.Fatalf("%v\n%s", err, output.String())
			}
			endPrunes(t, registry+"/dev")
			return killed
		}
	}
	t.Fatal("it never finishes")
	return killed
}

func TestAKilledPruneIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	a := newAging(t)
	a.release(2, "--bundles")
	want := manifestsIn(t, a.storage, "dev/app")
	a.release(1, "--bundles", "--arch", "amd64,arm64")
	killed := killedRuns(t, a.host, func(proxy string) *exec.Cmd {
		return a.command("prune", "oci://"+proxy+"/dev", "--keep", "2", "--key", inShared("keys/cosign.pub"))
	})
	if killed < 10 {
		t.Errorf("it was killed only %d times", killed)
	}
	equal(t, "the manifests of app", manifestsIn(t, a.storage, "dev/app"), want)
	collect(t, a.storage)
	a.ok(a.verify("2")...)
}

// gate holds up the first request that matches, until the returned function is called.
func (a *aging) gate(method, path string) (reached <-chan struct{}, open func()) {
	arrived, opened := make(chan struct{}), make(chan struct{})
	var taken atomic.Bool
	earlier := a.intercept.Load()
	a.on(func(w http.ResponseWriter, req *http.Request) bool {
		if req.Method == method && strings.Contains(req.URL.Path, path) && taken.CompareAndSwap(false, true) {
			close(arrived)
			<-opened
		}
		return earlier != nil && (*earlier)(w, req)
	})
	open = sync.OnceFunc(func() { close(opened) })
	a.t.Cleanup(open)
	return arrived, open
}

// startUntil starts caasrel, and returns once it has reached a gate. wait wants it to succeed.
func (a *aging) startUntil(reached <-chan struct{}, args ...string) (wait func() string) {
	a.t.Helper()
	cmd := a.command(args...)
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	must(a.t, cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case <-reached:
	case err := <-ended:
		a.t.Fatalf("%v ended early: %v\n%s", args, err, output.String())
	}
	return func() string {
		a.t.Helper()
		if err := <-ended; err != nil {
			a.t.Fatalf("%v: %v\n%s", args, err, output.String())
		}
		return output.String()
	}
}

// Each build makes a new release of the version that the prune is about to delete.
func TestPruneBesideABuild(t *testing.T) {
	t.Parallel()
	build := []string{"build", "--name", "0"}
	for name, race := range map[string]func(*aging){
		"the build has its lease first": func(a *aging) {
			reached, open := a.gate(http.MethodPut, "/release_0")
			built := a.startUntil(reached, build...)
			contains(a.t, a.ok(a.prune("--keep", "2")...), "a job is publishing it")
			open()
			built()
		},
		"the prune ends before the build's lease": func(a *aging) {
			reached, open := a.gate(http.MethodPut, "/claim_")
			built := a.startUntil(reached, build...)
			a.ok(a.prune("--keep", "2")...)
			open()
			built()
		},
		"the garbage is collected too": func(a *aging) {
			reached, open := a.gate(http.MethodPut, "/claim_")
			built := a.startUntil(reached, build...)
			a.ok(a.prune("--keep", "2")...)
			collect(a.t, a.storage)
			open()
			built()
		},
		"the garbage of an RPM with no image is collected too": func(a *aging) {
			must(a.t, os.Remove(a.path("components/app/component.yaml")))
			a.release(3)
			a.release(4)
			a.version(3)
			must(a.t, os.RemoveAll(a.path("dist")))
			reached, open := a.gate(http.MethodPut, "/claim_")
			built := a.startUntil(reached, build...)
			a.ok(a.prune("--keep", "2", "4")...)
			collect(a.t, a.storage)
			open()
			built()
		},
		"the prune has its lease first": func(a *aging) {
			deleting, goOn := a.gate(http.MethodDelete, "/app/manifests/")
			pruned := a.startUntil(deleting, a.prune("--keep", "2")...)
			backedOff, open := a.gate(http.MethodPut, ".done")
			built := a.startUntil(backedOff, build...)
			open()
			goOn()
			pruned()
			contains(a.t, built(), "waiting for a prune")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newAging(t)
			a.release(1)
			a.release(2)
			a.version(1)
			race(a)
			collect(t, a.storage)
			a.ok(a.verify("0")...)
			a.ok(a.verify("2")...)
		})
	}
}

func TestWhatWasStoredIsPruned(t *testing.T) {
	forEachRelease(t, func(t *testing.T, s *stored) {
		s.startRegistry()
		w := s.workspace("small")
		const registry = storedRegistry + "/dev"
		build := func(args ...string) []string {
			return append([]string{"build", "--locked", "--arch", "amd64,arm64", "--registry", registry, "--plain-http",
				"--key", "../keys/cosign.key", "--rpm-key", "../keys/rpm.asc"}, args...)
		}
		if s.version == "841032d" {
			// It kept no record in a registry.
			w.ok(withStoredKey("promote", "releases/2027.1.json", "--to", registry, "-o", "dist/kept.json")...)
		}
		old := decode[*releases.Record](t, read(t, w.path("releases/2027.1.json")))
		spec := read(t, w.path("components/app/app.spec"))
		w.ok("bump", "app")
		w.ok(build("--name", "2027.2", "--out", "second")...)

		killedRuns(t, s.address, func(proxy string) *exec.Cmd {
			return w.command(withStoredKey("prune", "oci://"+proxy+"/dev", "--keep-last", "1")...)
		})
		collect(t, s.path("registry"))
		w.ok(withStoredKey("verify", "oci://"+registry+":2027.2", "--deep")...)
		// This copy shares its blobs with the pruned one. It goes too, so that the RPMs can be seen to leave.
		w.ok(withStoredKey("verify", "releases/prod.json", "--deep")...)
		must(t, os.RemoveAll(s.path("registry/data/docker/registry/v2/repositories/prod")))
		collect(t, s.path("registry"))
		contains(t, w.fails(withStoredKey("verify", "oci://"+registry+":2027.1")...), "was pruned")
		_, app, _ := old.Image("app")
		if strings.Contains(run(t, "crane", "ls", s.address+"/dev/app"), app.Tag+"\n") {
			t.Errorf("app:%s is still there", app.Tag)
		}

		for _, rpm := range old.RPMs() {
			blob := s.address + "/dev/" + releases.IndexRepository + "@" + rpm.Digest
			if execute(t, judge(t, "crane", "blob", blob)).code == 0 {
				t.Errorf("%s is still there", rpm.File)
			}
		}

		t.Log("its version stays taken, and its content restores it")
		must(t, os.Rename(w.path("releases"), w.path("kept")))
		write(t, w.path("components/app/app.spec"), strings.Replace(spec, "Its RPM holds", "The RPM holds", 1))
		contains(t, w.fails(build("--out", "edited")...), "already published with other content")
		w.ok(withStoredKey("import", "../export.tar", "--to", registry, "--out", "imported")...)
		w.ok(withStoredKey("verify", "oci://"+registry+":2027.1", "--deep")...)
	})
}
