//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/caasrel/caasrel/e2e/internal/rig"
)

// upstream serves the sources and the base image, and records which were asked for.
type upstream struct {
	registry http.Handler
	mu       sync.Mutex
	asked    map[string]bool
}

func (u *upstream) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	source := filepath.Base(req.URL.Path)
	if strings.HasPrefix(req.URL.Path, "/v2/") {
		source = "base"
	}
	u.mu.Lock()
	u.asked[source] = true
	u.mu.Unlock()
	if source == "base" {
		u.registry.ServeHTTP(w, req)
		return
	}
	_, _ = w.Write(upstreamFile(source))
}

func upstreamFile(source string) []byte {
	var seed [32]byte
	copy(seed[:], source)
	data := make([]byte, 200)
	if filepath.Ext(source) == ".bin" {
		data = make([]byte, 3<<19)
	}
	_, _ = rand.NewChaCha8(seed).Read(data)
	return data
}

func (u *upstream) drain() string {
	u.mu.Lock()
	defer u.mu.Unlock()
	defer clear(u.asked)
	return strings.Join(slices.Sorted(maps.Keys(u.asked)), " ")
}

func startUpstream(t *testing.T) (*upstream, string) {
	registry, _ := startRegistry(t)
	base, err := rig.Image(runtime.GOARCH, map[string][]byte{"bin/sh": upstreamFile("sh.bin")})
	must(t, err)
	reference, err := name.ParseReference(registry + "/base:1")
	must(t, err)
	must(t, remote.Write(reference, base))
	u := &upstream{registry: rig.Forward(registry), asked: map[string]bool{}}
	return u, serve(t, u)
}

func TestThreeReleasesAHotfixAndARollback(t *testing.T) {
	t.Parallel()
	mirror, address := startUpstream(t)
	dev, _ := startRegistry(t)
	prod, _ := startRegistry(t)
	main := newWorkspace(t, testdata("life"))
	// Each script leaves a file outside its build, to show that it ran.
	write(t, main.path("caasrel.yaml"), fmt.Sprintf("sandbox: false\nvolatile: [RAN]\nmirrors: {\"https://example.com\": \"http://%s\", upstream.example.com: %[1]q}\n", address))

	// release builds on a new machine, from which only the lock comes back.
	release := func(checkout *workspace, wantFetched, wantRun string, args ...string) {
		t.Helper()
		runner := newWorkspace(t, checkout.dir)
		runner.pushTo(dev)
		ran := t.TempDir()
		runner.env = append(runner.env, "RAN="+ran)
		mirror.drain()
		runner.build(append(args, "--rpm-key", inShared("keys/rpm.asc"))...)
		equal(t, fmt.Sprint("fetched by ", args), mirror.drain(), wantFetched)
		scripts, err := os.ReadDir(ran)
		must(t, err)
		var names []string
		for _, script := range scripts {
			names = append(names, script.Name())
		}
		equal(t, fmt.Sprint("specs run by ", args), strings.Join(names, " "), wantRun)
		write(t, checkout.path("caasrel.lock"), read(t, runner.path("caasrel.lock")))
	}

	release(main, "agent-1.0.0.bin agent.conf base plugin.bin plugin.conf tool-1.0.0.bin tool.conf", "agent tool", "--name", "1")
	branch := newWorkspace(t, main.dir)

	// The role changes, and its component's sources do not.
	main.edit("components/agent/role/defaults/main.yml", "info", "debug")
	main.ok("bump", "agent")
	release(main, "", "agent", "--name", "2")

	main.ok("bump", "tool", "--upstream", "1.1.0")
	release(main, "tool-1.1.0.bin", "tool", "--name", "3")

	branch.edit("components/agent/role/defaults/main.yml", "info", "warning")
	branch.ok("bump", "agent", "--hotfix")
	release(branch, "", "agent", "agent", "--from", "oci://"+dev+":1", "--name", "1.1")

	site := newWorkspace(t, "")
	for _, name := range []string{"1", "3", "1.1"} {
		site.ok(trusting("promote", "oci://"+dev+":"+name, "--to", prod, "-o", name+".json")...)
	}
	url := "http://" + serve(t, http.FileServer(http.Dir(site.path("www"))))
	host := newWorkspace(t, "")
	root := t.TempDir()
	offer := func(name string) {
		site.ok(trusting("repo", "oci://"+prod+":"+name, "--out", "www", "--url", url)...)
		write(t, host.path("dist/rpms/caasrel.repo"), read(t, site.path("www/caasrel.repo")))
	}
	hostHas := func(packages, level, toolFile string) {
		t.Helper()
		installed := strings.Fields(succeed(t, dnf(t, host, root, "repoquery", "--installed", "--qf", "%{name}-%{version}-%{release} ")))
		equal(t, "installed", strings.Join(installed, " "), packages)
		equal(t, "the role", read(t, root+"/usr/share/agent/main.yml"), "level: "+level+"\n")
		equal(t, "the tool is "+toolFile, read(t, root+"/usr/share/tool/tool.bin") == string(upstreamFile(toolFile)), true)
		equal(t, "the agent is upstream's", read(t, root+"/usr/share/agent/agent.bin") == string(upstreamFile("agent-1.0.0.bin")), true)
	}

	offer("3")
	contains(t, read(t, site.path("www/caasrel.repo")), "baseurl="+url, "\ngpgcheck=1")
	succeed(t, dnf(t, host, root, "install", "agent", "tool"))
	hostHas("agent-1.0.0-2 tool-1.1.0-1", "debug", "tool-1.1.0.bin")

	offer("1")
	succeed(t, dnf(t, host, root, "distro-sync"))
	hostHas("agent-1.0.0-1 tool-1.0.0-1", "info", "tool-1.0.0.bin")

	offer("1.1")
	succeed(t, dnf(t, host, root, "upgrade"))
	hostHas("agent-1.0.0-1.1 tool-1.0.0-1", "warning", "tool-1.0.0.bin")
}
