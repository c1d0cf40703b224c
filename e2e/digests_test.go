//go:build e2e

package e2e

import (
	"bytes"
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/caasrel/caasrel/e2e/internal/rig"
)

const versionAnnotation = "org.opencontainers.image.version"

// keptImage is an image in a docker-registry whose folder the test can reach.
type keptImage struct {
	t *testing.T
	// dir has the registry's configuration and data.
	dir, host, repository, tag string
}

func (i keptImage) reference() string { return i.host + "/" + i.repository + ":" + i.tag }

func (i keptImage) digest(flags ...string) string {
	return strings.TrimSpace(run(i.t, "crane", append([]string{"digest", i.reference()}, flags...)...))
}

func (i keptImage) manifest() v1.Manifest {
	return decode[v1.Manifest](i.t, run(i.t, "crane", "manifest", "--platform", "linux/amd64", i.reference()))
}

func (i keptImage) delete(path string) {
	run(i.t, "curl", "--fail", "--silent", "--request", "DELETE", "http://"+i.host+"/v2/"+i.repository+"/"+path)
}

func (i keptImage) collectGarbage(flags ...string) {
	run(i.t, "docker-registry", append([]string{"garbage-collect", filepath.Join(i.dir, "config.yml")}, flags...)...)
}

func (i keptImage) removeRepository() {
	must(i.t, os.RemoveAll(filepath.Join(i.dir, "data/docker/registry/v2/repositories", i.repository)))
	i.collectGarbage()
}

// cleanUps each take a part of an image.
var cleanUps = []struct {
	name string
	take func(keptImage)
}{
	{"a platform", func(i keptImage) { i.delete("manifests/" + i.digest("--platform", "linux/amd64")) }},
	{"the configuration", func(i keptImage) { i.delete("blobs/" + i.manifest().Config.Digest.String()) }},
	{"every layer", func(i keptImage) {
		for _, layer := range i.manifest().Layers {
			i.delete("blobs/" + layer.Digest.String())
		}
	}},
	{"the manifest, and then all that is untagged", func(i keptImage) {
		i.delete("manifests/" + i.digest())
		i.collectGarbage("--delete-untagged")
	}},
	{"the repository", keptImage.removeRepository},
}

// startKeptRegistry returns app:1-1 below dev in a new registry.
func startKeptRegistry(t *testing.T) keptImage {
	tool(t, "docker-registry")
	dir := t.TempDir()
	host, stop, err := rig.StartRegistry(dir)
	must(t, err)
	t.Cleanup(stop)
	return keptImage{t, dir, host, "dev/app", "1-1"}
}

// pushBase pushes a base for amd64 and arm64 that states a version of its own.
func pushBase(t *testing.T, reference string, flags ...string) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "os-release"), "ID=test\n")
	run(t, "tar", "-cf", filepath.Join(dir, "layer.tar"), "-C", dir, "os-release")
	join := []string{"index", "append", "--tag", reference}
	for _, arch := range []string{"amd64", "arm64"} {
		image := reference + "-" + arch
		run(t, "crane", append([]string{"append", "--new_layer", filepath.Join(dir, "layer.tar"), "--new_tag", image}, flags...)...)
		run(t, "crane", "mutate", image, "--set-platform", "linux/"+arch, "--annotation", versionAnnotation+"=24.04")
		join = append(join, "--manifest", image)
	}
	run(t, "crane", join...)
}

func TestTwoVersionsShareLayersAndNoDigest(t *testing.T) {
	t.Parallel()
	host, _ := startRegistry(t)
	pushBase(t, host+"/oci:1", "--oci-empty-base")
	pushBase(t, host+"/docker:1")
	w := withOneImage(t, host+"/dev")
	write(t, w.path("component.yaml"), `images:
  - {name: app, files: [{src: settings, dst: /settings}]}
  - {name: oci, base: "`+host+`/oci:1"}
  - {name: docker, base: "`+host+`/docker:1"}
  - {name: child, from: app, tag: "v%{version}-%{release}"}
`)
	first := w.build("--image", "--arch", "amd64,arm64", "--name", "1")
	w.ok("bump", "app", "--upstream", "2")
	second := w.build("--image", "--arch", "amd64,arm64", "--name", "2")
	for i, image := range second.Images() {
		old := first.Images()[i]
		for at, digest := range image.Digests() {
			now := decode[v1.Manifest](t, run(t, "crane", "manifest", host+"/dev/"+image.Name+"@"+digest))
			before := decode[v1.Manifest](t, run(t, "crane", "manifest", host+"/dev/"+image.Name+"@"+old.Digests()[at]))
			equal(t, "the version of "+image.Name, now.Annotations[versionAnnotation], image.Tag)
			equal(t, "its earlier version", before.Annotations[versionAnnotation], old.Tag)
			equal(t, "its configuration", now.Config.Digest, before.Config.Digest)
			for n, layer := range now.Layers {
				equal(t, "its layer", layer.Digest, before.Layers[n].Digest)
			}
		}
	}

	t.Log("the attestations name the new version")
	attested := run(t, "cosign", "verify-attestation", "--insecure-ignore-tlog", "--type", "spdxjson", "--key", inShared("keys/cosign.pub"), host+"/dev/app:2-1")
	statement, err := base64.StdEncoding.DecodeString(decode[struct{ Payload string }](t, attested).Payload)
	must(t, err)
	contains(t, string(statement), `"versionInfo":"2"`)

	t.Log("deleting the old version leaves the new one whole")
	for _, image := range first.Images() {
		run(t, "skopeo", "delete", "--tls-verify=false", "docker://"+host+"/dev/"+image.Name+":"+image.Tag)
	}
	w.ok("verify", "oci://"+host+"/dev:2", "--deep", "--key", inShared("keys/cosign.pub"))
}

func TestAnIndexOnABaseIsPutBack(t *testing.T) {
	t.Parallel()
	image := startKeptRegistry(t)
	// The base has a registry of its own, since a garbage collection may damage an index.
	origin, _ := startRegistry(t)
	pushBase(t, origin+"/os:1")
	w := withOneImage(t, image.host+"/dev")
	write(t, w.path("large"), string(bytes.Repeat([]byte("large"), 1<<18)))
	write(t, w.path("component.yaml"), `images: [{name: app, base: "`+origin+`/os:1", files: [{src: settings, dst: /settings}, {src: large, dst: /large}]}]`)
	build := []string{"build", "--image", "--arch", "amd64,arm64"}
	w.ok(append(build, "--name", "1")...)
	want := image.digest()
	must(t, os.RemoveAll(w.path("releases")))
	verify := []string{"verify", "oci://" + image.host + "/dev:1", "--key", inShared("keys/cosign.pub")}
	for _, cleanUp := range cleanUps {
		for _, cache := range []string{"empty", "warm"} {
			t.Log(cleanUp.name, "with a cache that is", cache)
			if cache == "empty" {
				w.env = append(w.env, "CAASREL_CACHE="+t.TempDir())
			}
			cleanUp.take(image)
			contains(t, w.fails(verify...), "build again")
			w.ok(build...)
			equal(t, "the digest", image.digest(), want)
			w.ok(append(verify, "--deep")...)
		}
	}
}

func TestABuildSaysWhyItCannotPutAnImageBack(t *testing.T) {
	t.Parallel()
	image := startKeptRegistry(t)
	w := withOneImage(t, image.host+"/dev")
	build := []string{"build", "--image", "--arch", "amd64,arm64"}
	w.ok(build...)
	want := image.digest()

	t.Log("with another compression, what is left of it is kept")
	write(t, w.path("caasrel.yaml"), "version: 1\ncompression: zstd\n")
	image.delete("manifests/" + want)
	contains(t, w.fails(build...), "app:1-1 cannot be put back", "`compression`")
	write(t, w.path("caasrel.yaml"), "version: 1\n")
	contains(t, w.fails("build", "--image", "--arch", "amd64"), "app:1-1 cannot be put back", "pass --arch amd64,arm64")
	w.ok(build...)
	equal(t, "the digest", image.digest(), want)

	t.Log("an image that is not repeatable")
	w.edit("app.spec", "%description\n", "%description\n%build\ndate +%%N > now\n")
	write(t, w.path("component.yaml"), "images: [{name: app, files: [{built: now, dst: /now}]}]\n")
	w.ok("bump", "app")
	w.ok("build", "--image", "--arch", "amd64")
	image.removeRepository()
	contains(t, w.fails("build", "--image", "--arch", "amd64", "--no-cache"), "app:1-2 cannot be put back", "not repeatable", "promote or import")
}

// forget leaves the registry as all that knows what a stored workspace has published.
func forget(w *workspace) {
	for _, name := range []string{"releases", "dist"} {
		must(w.t, os.RemoveAll(w.path(name)))
	}
}

// Each clean-up gets its own copy, since a repair leaves a record that 841032d did not.
func TestAStoredImageIsPutBackWithItsDigest(t *testing.T) {
	t.Parallel()
	for _, cleanUp := range cleanUps {
		t.Run(cleanUp.name, func(t *testing.T) {
			forEachRelease(t, func(t *testing.T, s *stored) {
				s.startRegistry()
				for _, c := range []struct{ workspace, prefix, tag, arches string }{
					{"small", "dev", "1.0.0-1", "amd64,arm64"}, {"based-registry", "based", "1-1", "amd64"},
				} {
					w := s.workspace(c.workspace)
					image := keptImage{t, s.path("registry"), s.address, c.prefix + "/app", c.tag}
					want := image.digest()
					forget(w)
					cleanUp.take(image)
					w.ok("build", "--image", "--no-cache", "--arch", c.arches, "--registry", storedRegistry+"/"+c.prefix, "--key", "../keys/cosign.key", "--plain-http")
					equal(t, "the digest in "+c.workspace, image.digest(), want)
					w.ok(withStoredKey("verify", "dist", "--deep")...)
				}
			})
		})
	}
}

func TestAStoredImageIsMadeAgainWithItsDigest(t *testing.T) {
	forEachRelease(t, func(t *testing.T, s *stored) {
		s.startRegistry()
		w := s.workspace("small")
		image := keptImage{t, s.path("registry"), s.address, "dev/app", "1.0.0-1"}
		want := image.digest()
		made := func(out string) string { return releasedDigests(t, w.path(out+"/release.json")) }
		all := releasedDigests(t, w.path("releases/2027.1.json"))
		key := []string{"--key", "../keys/cosign.key", "--plain-http"}
		registry := append([]string{"--registry", storedRegistry + "/dev"}, key...)

		t.Log("in an empty registry, by the named record")
		must(t, os.RemoveAll(w.path("dist")))
		w.ok(append([]string{"build", "--image", "--arch", "amd64,arm64", "--registry", storedRegistry + "/empty"}, key...)...)
		equal(t, "the image", made("dist"), "app "+want)

		t.Log("under --rebuild, with the RPMs that embed it")
		forget(w)
		w.ok(append([]string{"build", "--rebuild", "--arch", "amd64,arm64", "--rpm-key", "../keys/rpm.asc"}, registry...)...)
		equal(t, "the artifacts", made("dist"), all)

		t.Log("with a key that does not trust its record")
		w.ok("build", "--image", "--no-push", "--arch", "amd64,arm64", "--registry", storedRegistry+"/dev", "--plain-http", "--key", inShared("keys/cosign.key"), "--out", "other")
		equal(t, "the image", made("other"), "app "+want)

		if s.version == "841032d" {
			return // Its digest of inputs holds the index's, which no part has.
		}
		for name, flags := range map[string][]string{"that read the registry": registry, "that do not": key} {
			t.Log("merged from parts", name)
			image.delete("manifests/" + want)
			for _, arch := range []string{"amd64", "arm64"} {
				w.ok(append([]string{"build", "--image", "--no-push", "--arch", arch, "--out", arch}, flags...)...)
			}
			w.ok(append([]string{"merge", "amd64", "arm64", "--out", "merged"}, registry...)...)
			equal(t, "the image", image.digest(), want)
			w.ok(withStoredKey("verify", "merged", "--deep")...)
		}
	})
}
