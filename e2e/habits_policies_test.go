//go:build e2e

package e2e

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/caasrel/caasrel/e2e/internal/rig"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/once"
	"github.com/caasrel/caasrel/internal/store"
)

var signatureTag = regexp.MustCompile(`^sha256-[0-9a-f]{64}\.sig$`)

// body returns what the request sends, and leaves it to be read again.
func (r habitRequest) body() []byte {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body
}

// ask reads something else from the request's repository. It returns nil for what is not there.
func (r habitRequest) ask(registry http.Handler, kind, reference string) []byte {
	req := httptest.NewRequest(http.MethodGet, "http://localhost/v2/"+r.repository+"/"+kind+"/"+reference, nil)
	req.Header.Set("Accept", string(types.OCIManifestSchema1+","+types.OCIImageIndex))
	answer := httptest.NewRecorder()
	registry.ServeHTTP(answer, req)
	if answer.Code != http.StatusOK {
		return nil
	}
	return answer.Body.Bytes()
}

// withPolicy withholds the manifests that violate a policy. As in Harbor, signatures are exempt.
func withPolicy(next http.Handler, violates func(habitRequest, []byte) bool) http.Handler {
	var signatures sync.Map
	return withHabit(next, func(w http.ResponseWriter, req habitRequest) bool {
		if req.putsManifest() && signatureTag.MatchString(req.reference) {
			signatures.Store(store.Digest(req.body()), true)
		}
		if !req.reads() || req.kind != "manifests" {
			return false
		}
		manifest := req.ask(next, "manifests", req.reference)
		_, exempt := signatures.Load(store.Digest(manifest))
		withheld := manifest != nil && !exempt && violates(req, manifest)
		if withheld {
			regDeny(w, req.Request, http.StatusPreconditionFailed, "PROJECTPOLICYVIOLATION", "the project's policy forbids it")
		}
		return withheld
	})
}

func habitSignedOnly(next http.Handler) http.Handler {
	return withPolicy(next, func(req habitRequest, manifest []byte) bool {
		return req.ask(next, "manifests", "sha256-"+store.Hex(store.Digest(manifest))+".sig") == nil
	})
}

// habitScannedOnly scans whatever has an image's configuration, and fails at a layer that is no tar file.
func habitScannedOnly(next http.Handler) http.Handler {
	var unreadable once.Map[v1.Hash, bool]
	return withPolicy(next, func(req habitRequest, manifest []byte) bool {
		m, _ := oci.ParseManifest(manifest)
		return m.Config.MediaType.IsConfig() && slices.ContainsFunc(m.Layers, func(layer v1.Descriptor) bool {
			failed, _ := unreadable.Get(layer.Digest, func() (bool, error) { return !isTarLayer(req.ask(next, "blobs", layer.Digest.String())), nil })
			return failed
		})
	})
}

func isTarLayer(blob []byte) bool {
	plain, err := compress.Decompress(bytes.NewReader(blob))
	if err != nil {
		return false
	}
	defer plain.Close()
	_, err = tar.NewReader(plain).Next()
	return err == nil || errors.Is(err, io.EOF)
}

// habitFewReferences refuses a manifest with more than 100 references.
func habitFewReferences(next http.Handler) http.Handler {
	return withHabit(next, func(w http.ResponseWriter, req habitRequest) bool {
		if !req.putsManifest() {
			return false
		}
		m, _ := oci.ParseManifest(req.body())
		tooMany := max(1+len(m.Layers), len(m.Manifests)) > 100
		if tooMany {
			regDeny(w, req.Request, http.StatusBadRequest, "MANIFEST_REFERENCE_LIMIT", "too many references")
		}
		return tooMany
	})
}

// habitKnownTypes takes only the types that both Quay and GitLab list by default.
func habitKnownTypes(next http.Handler) http.Handler {
	known := []types.MediaType{
		types.OCIConfigJSON, "application/vnd.unknown.config.v1+json", types.OCILayer, types.OCILayerZStd, types.OCIUncompressedLayer,
		"application/vnd.dev.cosign.simplesigning.v1+json", "application/vnd.dsse.envelope.v1+json",
	}
	return withHabit(next, func(w http.ResponseWriter, req habitRequest) bool {
		if !req.putsManifest() {
			return false
		}
		m, _ := oci.ParseManifest(req.body())
		isUnknown := func(d v1.Descriptor) bool { return !slices.Contains(known, d.MediaType) }
		refused := m.MediaType.IsImage() && (isUnknown(m.Config) || slices.ContainsFunc(m.Layers, isUnknown))
		if refused {
			regDeny(w, req.Request, http.StatusBadRequest, "MANIFEST_INVALID", "unknown media type")
		}
		return refused
	})
}

// cosignAccepts has cosign check the signature and both attestations under an image's tags.
func cosignAccepts(t *testing.T, keys, reference string) {
	t.Helper()
	flags := []string{"--insecure-ignore-tlog", "--new-bundle-format=false", "--key", inShared(keys, "cosign.pub"), reference}
	run(t, "cosign", append([]string{"verify"}, flags...)...)
	for _, kind := range []string{"spdxjson", "slsaprovenance1"} {
		run(t, "cosign", append([]string{"verify-attestation", "--type", kind}, flags...)...)
	}
}

func TestHarborsPolicies(t *testing.T) {
	t.Parallel()
	s := newRegSite(t)
	host := serve(t, habitScannedOnly(habitSignedOnly(habitImageFirst(rig.Forward(s.behind)))))
	qa := inShared("other-keys/cosign.pub")
	approve := func(record string) { s.ok(trusting("approve", record, "--key", inShared("other-keys/cosign.key"))...) }
	arrived := func(prefix, name string) {
		s.ok(trusting("verify", "oci://"+host+"/"+prefix+":"+name, "--approved-by", qa)...)
	}
	flags := []string{"--bundles", "--arch", "amd64,arm64", "--rpm-key", inShared("keys/rpm.asc"), "--name"}

	// A release that was built into a folder.
	s.build(append(flags, "zero", "--key", inShared("keys/cosign.key"))...)
	approve("dist")
	s.ok(trusting("export", "dist", "-o", "zero.tar")...)
	s.ok(trusting("import", "zero.tar", "--to", host+"/apart", "--out", t.TempDir())...)
	arrived("apart", "zero")

	s.forget()
	s.pushTo(host + "/dev")
	s.ok("bump", "app")
	s.build(append(flags, "one")...)
	s.forget()
	s.build(append(flags, "one")...)
	s.build(append(flags, "two")...)
	release := "oci://" + host + "/dev:two"
	approve(release)
	s.ok(trusting("promote", release, "--to", host+"/prod")...)
	arrived("prod", "two")
	s.ok(trusting("export", "oci://"+host+"/prod:two", "-o", "two.tar")...)
	s.ok(trusting("import", "two.tar", "--to", host+"/site", "--out", t.TempDir())...)
	arrived("site", "two")
	contains(t, s.ok(trusting("find", "app", "oci://"+host+"/site:two")...), "app")
	s.ok("withdraw", "oci://"+host+"/dev:one", "-m", "it is replaced", "--key", inShared("keys/cosign.key"))
	contains(t, s.fails(trusting("verify", "oci://"+host+"/dev:one")...), "it is replaced")
	cosignAccepts(t, "keys", host+"/site/app:1.0.0-2")
	succeed(t, cosignVerify(t, inShared("keys/cosign.pub"), withoutClassicTags(t, host)+"/site/app:1.0.0-2"))
}

func TestAnUnsignedReleaseTakesNoNameWhereOnlySignedOnesAreServed(t *testing.T) {
	t.Parallel()
	s := newRegSite(t)
	registry := serve(t, habitSignedOnly(rig.Forward(s.behind))) + "/dev"
	contains(t, s.fails("build", "--registry", registry, "--no-sign", "--name", "one"), "withheld by a policy", "--key")
	s.pushTo(registry)
	s.releases("dev", "--name", "one")
}

func TestAReleaseOfMoreRPMsThanAManifestMayList(t *testing.T) {
	t.Parallel()
	s := newRegSite(t)
	var spec strings.Builder
	spec.WriteString("Name: many\nVersion: 1\nRelease: 1\nSummary: Many\nLicense: MIT\n%description\nMany.\n%files\n")
	for i := range 60 {
		fmt.Fprintf(&spec, "%%package p%[1]d\nSummary: Part\n%%description p%[1]d\nPart.\n%%files p%[1]d\n", i)
	}
	write(t, s.path("components/many/many.spec"), spec.String())
	host := serve(t, habitFewReferences(rig.Forward(s.behind)))
	s.pushTo(host + "/dev")
	s.build("--name", "one")
	s.ok(trusting("promote", "oci://"+host+"/dev:one", "--to", host+"/prod")...)
	contains(t, s.ok(trusting("verify", "oci://"+host+"/prod:one")...), "62 RPMs")
}

func TestTwoKeysSignOneImageAtOnce(t *testing.T) {
	t.Parallel()
	behind, _ := startRegistry(t)
	// The first job's writes of the shared tags land after the second job has ended.
	shared := regexp.MustCompile(`^sha256-[0-9a-f]{64}\.(sig|att)$`)
	var writes atomic.Int32
	waiting := make(chan struct{})
	ended := make(chan struct{})
	end := sync.OnceFunc(func() { close(ended) })
	slow := serve(t, withHabit(rig.Forward(behind), func(_ http.ResponseWriter, req habitRequest) bool {
		if !req.putsManifest() || req.repository != "dev/app" || !shared.MatchString(req.reference) {
			return false
		}
		subject, _ := oci.ParseManifest(req.ask(rig.Forward(behind), "manifests", "sha256:"+req.reference[7:71]))
		if subject.Config.MediaType.IsConfig() {
			if writes.Add(1) == 2 {
				close(waiting)
			}
			<-ended
		}
		return false
	}))
	defer end()
	build := func(registry, keys string) []string {
		return []string{"build", "--image", "--registry", registry + "/dev", "--key", inShared(keys, "cosign.key"), "--name", keys}
	}
	first := newWorkspace(t, testdata("small"))
	job := first.command(build(slow, "keys")...)
	must(t, job.Start())
	result := make(chan error, 1)
	go func() { result <- job.Wait() }()
	select {
	case <-waiting:
	case err := <-result:
		t.Fatalf("the first job did not wait: %v", err)
	}
	newWorkspace(t, testdata("small")).ok(build(behind, "other-keys")...)
	end()
	must(t, <-result)
	for _, keys := range []string{"keys", "other-keys"} {
		first.ok("verify", "oci://"+behind+"/dev:"+keys, "--key", inShared(keys, "cosign.pub"))
		cosignAccepts(t, keys, behind+"/dev/app:1.0.0-1")
	}
}
