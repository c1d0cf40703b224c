//go:build e2e

package e2e

import (
	"io"
	"log"
	"net/http"
	"os"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"

	"github.com/caasrel/caasrel/e2e/internal/rig"
)

// bundleRegistry can have the referrers API, and immutable tags.
type bundleRegistry struct {
	next      http.Handler
	immutable bool
	// tags has each tag's path, and writes counts the manifests that were taken.
	tags   sync.Map
	writes atomic.Int64
}

func newBundleRegistry(referrersAPI, immutable bool) *bundleRegistry {
	quiet := registry.Logger(log.New(io.Discard, "", 0))
	return &bundleRegistry{next: registry.New(quiet, registry.WithReferrersSupport(referrersAPI)), immutable: immutable}
}

func (b *bundleRegistry) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/manifests/") {
		if !strings.Contains(path.Base(r.URL.Path), ":") {
			if _, taken := b.tags.LoadOrStore(r.URL.Path, true); taken && b.immutable {
				http.Error(w, `{"errors":[{"code":"TAG_INVALID","message":"the tag is immutable"}]}`, http.StatusBadRequest)
				return
			}
		}
		b.writes.Add(1)
	}
	b.next.ServeHTTP(w, r)
}

// withoutClassicTags serves a registry as if it had no .sig and .att tags, so that only a bundle can satisfy cosign.
func withoutClassicTags(t *testing.T, address string) string {
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".sig") || strings.HasSuffix(r.URL.Path, ".att") {
			http.Error(w, `{"errors":[{"code":"MANIFEST_UNKNOWN"}]}`, http.StatusNotFound)
			return
		}
		rig.Forward(address).ServeHTTP(w, r)
	}))
}

func verifyBundles(t *testing.T, keys string, references ...string) {
	t.Helper()
	key := inShared(keys, "cosign.pub")
	succeed(t, cosignVerify(t, key, references...))
	for _, kind := range []string{"spdxjson", "slsaprovenance1"} {
		run(t, "cosign", append([]string{"verify-attestation", "--insecure-ignore-tlog", "--key", key, "--type", kind}, references...)...)
	}
}

func recordBundleVerifies(t *testing.T, keys, bundle, record string) bool {
	t.Helper()
	o := execute(t, judge(t, "cosign", "verify-blob", "--insecure-ignore-tlog", "--key", inShared(keys, "cosign.pub"), "--bundle", bundle, record))
	t.Log(o.all())
	return o.code == 0
}

func TestSigstoreBundlesTravelWithAndWithoutTheReferrersAPI(t *testing.T) {
	t.Parallel()
	first, _ := startRegistry(t)
	withAPI := newBundleRegistry(true, true)
	second := serve(t, withAPI)
	third := serve(t, newBundleRegistry(false, true))
	w, built := buildSigned(t, first+"/dev", "--arch", "amd64,arm64", "--name", "r1")
	image := built.Images()[0]
	manifests := func(registry, prefix string) []string {
		repository := withoutClassicTags(t, registry) + prefix + "/app@"
		return []string{repository + image.Digest, repository + image.Platforms[0].Digest, repository + image.Platforms[1].Digest}
	}
	if execute(t, cosignVerify(t, inShared("keys/cosign.pub"), manifests(first, "/dev")[0])).code == 0 {
		t.Fatal("cosign accepts an image that has no bundle")
	}

	// What is published already gains bundles.
	w.pushTo(first + "/dev")
	w.build("--bundles", "--arch", "amd64,arm64", "--name", "r1", "--rpm-key", inShared("keys/rpm.asc"), "--rpm", "--image")
	verifyBundles(t, "keys", manifests(first, "/dev")...)
	record := w.path("releases/r1.json")
	equal(t, "the record's bundle", recordBundleVerifies(t, "keys", record+".sigstore", record), true)
	equal(t, "with another key", recordBundleVerifies(t, "other-keys", record+".sigstore", record), false)

	site := newWorkspace(t, "")
	site.ok(trusting("promote", "oci://"+first+"/dev:r1", "--to", second+"/prod")...)
	verifyBundles(t, "keys", manifests(second, "/prod")...)
	if _, found := withAPI.tags.Load("/v2/prod/app/manifests/" + strings.Replace(image.Digest, ":", "-", 1)); found {
		t.Error("a registry with the referrers API got the fallback tag")
	}
	writes := withAPI.writes.Load()
	site.ok(trusting("promote", "oci://"+first+"/dev:r1", "--to", second+"/prod")...)
	equal(t, "manifests after a second promotion", withAPI.writes.Load(), writes)

	site.ok(trusting("export", "oci://"+second+"/prod:r1", "-o", "release.tar")...)
	site.ok(trusting("export", "oci://"+second+"/prod:r1", "-o", "again.tar")...)
	equal(t, "a second export is the same", read(t, site.path("again.tar")) == read(t, site.path("release.tar")), true)
	site.ok(trusting("import", "release.tar", "--to", third+"/site")...)
	site.ok(trusting("import", "release.tar", "--to", third+"/site")...)
	verifyBundles(t, "keys", manifests(third, "/site")...)
	equal(t, "the imported bundle", read(t, site.path("dist/release.json.sigstore")), read(t, record+".sigstore"))
	contains(t, site.ok("releases", "--registry", third+"/site"), "r1")

	// A record that is written without a bundle keeps no earlier one.
	w.build("--image")
	if _, err := os.Stat(w.path("dist/release.json.sigstore")); err == nil {
		t.Error("the bundle of an earlier record stayed")
	}
}

func TestSigstoreBundlesOfASecondKey(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ referrersAPI, immutable, gains bool }{
		"fallback tag":            {gains: true},
		"immutable fallback tag":  {immutable: true},
		"API with immutable tags": {referrersAPI: true, immutable: true, gains: true},
	} {
		t.Run(name, func(t *testing.T) {
			behind := newBundleRegistry(c.referrersAPI, c.immutable)
			address := serve(t, behind)
			w := newWorkspace(t, testdata("small"))
			write(t, w.path("caasrel.yaml"), read(t, w.path("caasrel.yaml"))+"\nsigning: {bundles: true}\n")
			w.pushTo(address + "/dev")
			reference := withoutClassicTags(t, address) + "/dev/app@" + w.build("--image").Images()[0].Digest
			writes := behind.writes.Load()
			w.build("--image")
			equal(t, "manifests after a second build", behind.writes.Load(), writes)

			rotated := newWorkspace(t, testdata("small"))
			o := execute(t, rotated.command(trusting("build", "--image", "--bundles", "--registry", address+"/dev", "--key", inShared("other-keys/cosign.key"))...))
			equal(t, "exit of "+o.all(), o.code, 0)
			verifyBundles(t, "keys", reference)
			if c.gains {
				verifyBundles(t, "other-keys", reference)
				return
			}
			contains(t, o.all(), "keeps only its earlier signature")
			equal(t, "cosign accepts the second key", execute(t, cosignVerify(t, inShared("other-keys/cosign.pub"), reference)).code == 0, false)
		})
	}
}

// The manual tells users to keep bundles on for this reason.
func TestCosignIgnoresTheTagsOfAnImageThatHasSigstoreBundles(t *testing.T) {
	t.Parallel()
	address := serve(t, newBundleRegistry(false, false))
	w := newWorkspace(t, testdata("small"))
	w.pushTo(address + "/dev")
	reference := address + "/dev/app@" + w.build("--image", "--bundles").Images()[0].Digest
	w.build(trusting("--image", "--key", inShared("other-keys/cosign.key"))...)
	key := inShared("other-keys/cosign.pub")
	equal(t, "cosign accepts a key that made no bundle", execute(t, cosignVerify(t, key, reference)).code == 0, false)
	succeed(t, cosignVerify(t, key, "--new-bundle-format=false", reference))
}
