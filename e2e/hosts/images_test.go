//go:build hosts

package hosts

import (
	"context"
	"crypto/tls"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/caasrel/caasrel/e2e/internal/rig"
)

const (
	testImage = registry + "/busybox:test"
	greeting  = "hello from another host"
)

// programs returns the path of each program that the release is made from, by its name.
func (r release) programs() map[string]string {
	kubernetes, etcd := inTools("binaries/bin"), inTools("etcd-3.5/usr/bin")
	if r.earlierPrograms {
		kubernetes, etcd = inTools("previous/bin"), inTools("binaries/bin")
	}
	paths := map[string]string{"coredns": inTools("binaries/bin/coredns")}
	for _, name := range strings.Fields("kube-apiserver kube-controller-manager kube-scheduler kube-proxy kubelet kubectl") {
		paths[name] = filepath.Join(kubernetes, name)
	}
	found, _ := filepath.Glob(etcd + "/etcd*")
	for _, path := range found {
		paths[filepath.Base(path)] = path
	}
	return paths
}

// usePrograms sets the workspace to the release's versions, and makes a mirror of bases that run.
func (r release) usePrograms(t *testing.T) {
	links := at("programs", r.name)
	must(t, os.MkdirAll(links, 0o755))
	etcdFiles := debianFiles(t, "/bin/true")
	for name, path := range r.programs() {
		must(t, os.Symlink(path, filepath.Join(links, name)))
		if strings.HasPrefix(name, "etcd") {
			etcdFiles["usr/local/bin/"+name] = []byte(read(t, path))
		}
	}
	must(t, os.RemoveAll(at("mirror")))
	t.Setenv("CAASREL_TOOLS", links)
	_, err := rig.PointAtMirror(at("caasrel"), at("workspace"), at("mirror"))
	t.Setenv("CAASREL_TOOLS", inTools("bin"))
	must(t, err)

	replaceBase(t, "gcr.io/etcd-development/etcd", etcdFiles)
	run(t, "gcc", "-static", "-Os", "-s", "-o", at("pause"), "testdata/pause.c")
	replaceBase(t, "registry.k8s.io/pause", map[string][]byte{"pause": []byte(read(t, at("pause")))}, "/pause")
	replaceBase(t, "registry.k8s.io/coredns/coredns", map[string][]byte{"coredns": []byte(read(t, rig.Binary("coredns")))}, "/coredns")

	files := debianFiles(t, "/usr/sbin/xtables-nft-multi /usr/lib/*/xtables/*.so /lib/*/libresolv.so.2 /lib/*/libpthread.so.0 /lib/*/libdl.so.2")
	for _, program := range strings.Fields("iptables iptables-save iptables-restore ip6tables ip6tables-save ip6tables-restore") {
		files["usr/sbin/"+program] = files["usr/sbin/xtables-nft-multi"]
	}
	replaceBase(t, "registry.k8s.io/build-image/distroless-iptables", files)

	if *images != "" {
		layouts, _ := filepath.Glob(*images + "/*/*/*")
		for _, dir := range layouts {
			standIn := at("mirror", strings.TrimPrefix(dir, *images))
			must(t, os.RemoveAll(standIn))
			must(t, os.Symlink(dir, standIn))
		}
	}
}

// replaceBase puts a new image under the tag that the mirror has for a repository.
func replaceBase(t *testing.T, repository string, files map[string][]byte, entrypoint ...string) {
	dir := at("mirror", repository)
	index, err := v1.ParseIndexManifest(strings.NewReader(read(t, filepath.Join(dir, "index.json"))))
	must(t, err)
	image, err := rig.Image(runtime.GOARCH, files)
	must(t, err)
	image, err = mutate.Config(image, v1.Config{Entrypoint: entrypoint, Env: []string{"PATH=/usr/sbin:/usr/bin"}})
	must(t, err)
	must(t, os.RemoveAll(dir))
	folder, err := layout.Write(dir, empty.Index)
	must(t, err)
	must(t, folder.AppendImage(image, layout.WithAnnotations(index.Manifests[0].Annotations)))
}

func pushTestImage(t *testing.T) {
	image, err := rig.Image(runtime.GOARCH, map[string][]byte{
		"bin/busybox":    []byte(read(t, filepath.Join(debianRoot, "bin/busybox"))),
		"www/index.html": []byte(greeting),
	})
	must(t, err)
	must(t, remote.Write(name.MustParseReference(testImage), image, registryLogin(t)...))
}

// registryLogin returns the options for a minute's talk with the registry.
func registryLogin(t *testing.T) []remote.Option {
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trust(t, at("registry/ca.pem"))}}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return []remote.Option{remote.WithContext(ctx), remote.WithTransport(transport), remote.WithAuth(&authn.Basic{Username: username, Password: password})}
}

// configDigest returns what a container runtime knows an image by.
func configDigest(t *testing.T, reference string) v1.Hash {
	t.Helper()
	parsed, err := name.ParseReference(reference)
	must(t, err)
	image, err := remote.Image(parsed, registryLogin(t)...)
	must(t, err)
	digest, err := image.ConfigName()
	must(t, err)
	return digest
}
