//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/caasrel/caasrel/e2e/internal/rig"
	"github.com/caasrel/caasrel/releases"
)

// withOneImage returns a workspace whose only image is app:1-1.
func withOneImage(t *testing.T, registry string) *workspace {
	w := newWorkspace(t, "")
	write(t, w.path("app.spec"), "Name: app\nVersion: 1\nRelease: 1\nSummary: s\nLicense: MIT\n%description\n")
	write(t, w.path("settings"), "text")
	write(t, w.path("component.yaml"), "images: [{name: app, files: [{src: settings, dst: /settings}]}]\n")
	w.pushTo(registry)
	return w
}

func TestABuildPutsBackWhatACleanUpTook(t *testing.T) {
	t.Parallel()
	host, _ := startRegistry(t)
	for name, c := range map[string]struct {
		// suffix leads from the image to its signatures or attestations. With blob, only their first layer goes.
		suffix string
		blob   bool
	}{
		"image": {"", false}, "layer": {"", true},
		"signature": {".sig", false}, "signature-blob": {".sig", true},
		"attestations": {".att", false}, "attestation-blob": {".att", true},
	} {
		t.Run(name, func(t *testing.T) {
			registry := host + "/" + name
			w := withOneImage(t, registry)
			digest := w.build("--image", "--name", "1").Images()[0].Digest
			reference := registry + "/app:1-1"
			if c.suffix != "" {
				reference = registry + "/app:" + strings.Replace(digest, ":", "-", 1) + c.suffix
			}
			path := "manifests/" + strings.TrimSpace(run(t, "crane", "digest", reference))
			if c.blob {
				path = "blobs/" + decode[v1.Manifest](t, run(t, "crane", "manifest", reference)).Layers[0].Digest.String()
			}
			run(t, "curl", "--fail", "--silent", "--request", "DELETE", "http://"+host+"/v2/"+name+"/app/"+path)
			verify := []string{"verify", "oci://" + registry + ":1", "--key", inShared("keys/cosign.pub")}
			w.fails(verify...)

			runner := withOneImage(t, registry)
			runner.env = append(runner.env, "CAASREL_CACHE="+t.TempDir())
			equal(t, "the digest", runner.build("--image", "--name", "2").Images()[0].Digest, digest)
			w.ok(verify...)
			run(t, "crane", "validate", "--remote", registry+"/app:1-1")
			succeed(t, cosignVerify(t, inShared("keys/cosign.pub"), registry+"/app:1-1"))
		})
	}
}

func TestABuildPutsBackTheRPMThatACleanUpTook(t *testing.T) {
	t.Parallel()
	takes := map[string]func(markers keptImage, rpm releases.RPM){
		"a chunk": func(markers keptImage, rpm releases.RPM) {
			large := slices.IndexFunc(rpm.Chunks, func(chunk releases.Chunk) bool { return chunk.Large })
			markers.delete("blobs/" + rpm.Chunks[large].Digest)
		},
		"its SBOM": func(markers keptImage, rpm releases.RPM) { markers.delete("blobs/" + rpm.SBOM.Digest) },
		"the build's manifest": func(markers keptImage, _ releases.RPM) {
			for tag := range strings.FieldsSeq(run(markers.t, "crane", "ls", markers.host+"/"+markers.repository)) {
				if digest, ok := strings.CutPrefix(tag, "build_"); ok {
					markers.delete("manifests/sha256:" + digest)
				}
			}
			markers.collectGarbage()
		},
	}
	for name, take := range takes {
		for _, repeatable := range []bool{true, false} {
			t.Run(fmt.Sprint(name, ", repeatable: ", repeatable), func(t *testing.T) {
				t.Parallel()
				a := newAging(t)
				a.size = 1 << 20
				a.version(1)
				if !repeatable {
					a.edit("components/app/app.spec", "%files\n", "date +%%N > %{buildroot}/opt/now\n%files\n/opt/now\n")
				}
				build := []string{"build", "--name", "1", "--rpm-key", inShared("keys/rpm.asc")}
				rpm := a.build(build[1:]...).RPMs()[0]
				runner := newWorkspace(t, "")
				must(t, os.CopyFS(runner.path("components"), os.DirFS(a.path("components"))))
				runner.pushTo(a.registry)

				take(keptImage{t: t, dir: a.storage, host: a.host, repository: "dev/" + releases.IndexRepository}, rpm)
				contains(t, a.fails(a.verify("1")...), rpm.File)
				if !repeatable {
					contains(t, runner.fails(build...), "the published file is not there to reuse", "build in the folder that has it")
					runner = a.workspace
				}
				equal(t, "the digest", runner.build(build[1:]...).RPMs()[0].Digest, rpm.Digest)
				collect(t, a.storage)
				a.ok(a.verify("1")...)
			})
		}
	}
}

func TestAnOutageIsNotTakenForImmutableTags(t *testing.T) {
	t.Parallel()
	host, _ := startRegistry(t)
	next := rig.Forward(host)
	var outage atomic.Bool
	registry := serve(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if outage.Load() && req.Method == http.MethodPut && strings.Contains(req.URL.Path, "/app/manifests/sha256-") {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		next.ServeHTTP(w, req)
	})) + "/dev"
	w := withOneImage(t, registry)
	w.build("--image", "--name", "1")
	withNewKey := []string{"build", "--image", "--name", "2", "--key", inShared("other-keys/cosign.key"), "--key", inShared("keys/cosign.pub")}
	outage.Store(true)
	contains(t, w.fails(withNewKey...), "503")
	outage.Store(false)
	w.ok(withNewKey...)
	w.ok("verify", "oci://"+registry+":2", "--key", inShared("other-keys/cosign.pub"))
}
