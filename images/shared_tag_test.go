package images

import (
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	ggcr "github.com/google/go-containerregistry/pkg/registry"
	"github.com/sigstore/sigstore/pkg/signature"

	"github.com/caasrel/caasrel/images/oci"
)

// habitualRegistry returns a registry in which habit may answer a request about a manifest with a status.
// ask is a GET that passes by the habit.
func habitualRegistry(t *testing.T, habit func(req *http.Request, ask func(reference string) *httptest.ResponseRecorder) int) *Store {
	next := ggcr.New(ggcr.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		ask := func(reference string) *httptest.ResponseRecorder {
			answer := httptest.NewRecorder()
			next.ServeHTTP(answer, httptest.NewRequestWithContext(req.Context(), http.MethodGet, path.Join(path.Dir(req.URL.Path), reference), nil))
			return answer
		}
		if strings.Contains(req.URL.Path, "/manifests/") {
			if status := habit(req, ask); status != 0 {
				w.WriteHeader(status)
				return
			}
		}
		next.ServeHTTP(w, req)
	}))
	t.Cleanup(server.Close)
	store, err := Registry(server.Listener.Addr().String(), Network{})
	must(t, err)
	return store
}

// signedOnly returns a registry that withholds unsigned manifests while the policy is on.
func signedOnly(t *testing.T, on *atomic.Bool) *Store {
	return habitualRegistry(t, func(req *http.Request, ask func(string) *httptest.ResponseRecorder) int {
		if !on.Load() || req.Method == http.MethodPut || strings.HasSuffix(req.URL.Path, signatureSuffix) {
			return 0
		}
		found := ask(path.Base(req.URL.Path))
		if found.Code == http.StatusOK && ask(SignatureTag(found.Header().Get("Docker-Content-Digest"))).Code != http.StatusOK {
			return http.StatusPreconditionFailed
		}
		return 0
	})
}

// signAll gives an image of "app" a signature, an attestation and bundles. It goes on past a tag that cannot change.
func signAll(ctx context.Context, store *Store, image *Artifact, key *Key) error {
	return errors.Join(
		store.Put(ctx, "app", image),
		store.Sign(ctx, "app", image.Digest(), key),
		store.Attest(ctx, "app", image.Digest(), key, attestation(new(int))),
		store.Bundle(ctx, "app", image, key),
	)
}

func verifyAll(t *testing.T, store *Store, image *Artifact, key *Key) {
	t.Helper()
	must(t, store.VerifySignature(t.Context(), "app", image.Digest(), key.PublicKey))
	must(t, store.VerifyAttestation(t.Context(), "app", image.Digest(), predicateType, key.PublicKey))
	_, bundles, err := store.bundlesOf(t.Context(), "app", image.Digest())
	must(t, err)
	bundled, err := typesBundledBy(t.Context(), bundles, image.Digest(), key.PublicKey)
	must(t, err)
	if len(bundled) != 2 {
		t.Errorf("the key has bundled %v", bundled)
	}
}

// locked returns a key that fails the test if it is opened.
func locked(t *testing.T, key *Key) *Key {
	return &Key{key.PublicKey, func() (signature.Signer, error) {
		t.Error("the private key was opened")
		return key.signer()
	}}
}

func TestAWriteThatLandsAfterAnotherJobHasEndedLosesNothing(t *testing.T) {
	image := testImage(t, "amd64")
	copying := func(ctx context.Context, to *Store, image *Artifact, key *Key) error {
		from := Layout(t.TempDir())
		return errors.Join(signAll(ctx, from, image, key), from.Copy(ctx, to, "app", image))
	}
	for name, job := range map[string]func(context.Context, *Store, *Artifact, *Key) error{"sign": signAll, "copy": copying} {
		for _, suffix := range []string{signatureSuffix, attestationSuffix, referrersSuffix} {
			t.Run(name+suffix, func(t *testing.T) {
				var delayed atomic.Bool
				arrived := make(chan struct{})
				ended := make(chan struct{})
				store := habitualRegistry(t, func(req *http.Request, _ func(string) *httptest.ResponseRecorder) int {
					if req.Method == http.MethodPut && path.Base(req.URL.Path) == fallbackTag(image.Digest())+suffix && !delayed.Swap(true) {
						close(arrived)
						<-ended
					}
					return 0
				})
				slow := testKey(t)
				quick := testKey(t)
				result := make(chan error, 1)
				go func() { result <- job(t.Context(), store, image, slow) }()
				select {
				case <-arrived:
				case err := <-result:
					t.Fatalf("the tag was not written: %v", err)
				}
				err := job(t.Context(), store, image, quick)
				close(ended)
				must(t, errors.Join(err, <-result))
				verifyAll(t, store, image, slow)
				verifyAll(t, store, image, quick)
			})
		}
	}
}

func TestManyKeysSignAtOnce(t *testing.T) {
	store := habitualRegistry(t, func(*http.Request, func(string) *httptest.ResponseRecorder) int { return 0 })
	image := testImage(t, "amd64")
	keys := []*Key{testKey(t), testKey(t), testKey(t), testKey(t)}
	errs := make([]error, len(keys))
	var jobs sync.WaitGroup
	for i, key := range keys {
		jobs.Go(func() { errs[i] = signAll(t.Context(), store, image, key) })
	}
	jobs.Wait()
	must(t, errors.Join(errs...))
	for _, key := range keys {
		verifyAll(t, store, image, key)
	}
}

func TestASecondKeyLeavesNoMoreTagsEachTimeThatItIsRefused(t *testing.T) {
	store := habitualRegistry(t, func(req *http.Request, ask func(string) *httptest.ResponseRecorder) int {
		if tag := path.Base(req.URL.Path); req.Method == http.MethodPut && !isDigest(tag) && ask(tag).Code == http.StatusOK {
			return http.StatusPreconditionFailed
		}
		return 0
	})
	image := testImage(t, "amd64")
	first := testKey(t)
	second := testKey(t)
	must(t, signAll(t.Context(), store, image, first))
	var counts []int
	for _, key := range []*Key{second, locked(t, second)} {
		if err := signAll(t.Context(), store, image, key); !errors.Is(err, ErrImmutable) {
			t.Fatalf("a second key gives %v", err)
		}
		tags, err := store.Tags(t.Context(), "app")
		must(t, err)
		counts = append(counts, len(tags))
	}
	if counts[0] != counts[1] {
		t.Errorf("the tags grew: %v", counts)
	}
	verifyAll(t, store, image, first)
	refused(t, store.VerifySignature(t.Context(), "app", image.Digest(), second.PublicKey), "no signature by this key")
}

func TestAllThatIsAttachedIsServedWhereOnlySignedManifestsAre(t *testing.T) {
	var on atomic.Bool
	on.Store(true)
	dev := signedOnly(t, &on)
	prod := signedOnly(t, &on)
	export := Layout(t.TempDir())
	image := testImage(t, "amd64")
	key := testKey(t)
	must(t, signAll(t.Context(), dev, image, key))
	must(t, signAll(t.Context(), dev, image, locked(t, key)))
	must(t, dev.Copy(t.Context(), export, "app", image))
	must(t, export.Copy(t.Context(), prod, "app", image))
	verifyAll(t, prod, image, key)
	for _, tag := range []string{attestationTag(image.Digest()), fallbackTag(image.Digest())} {
		_, err := prod.Resolve(t.Context(), "app", tag)
		must(t, err)
	}

	unsigned, err := oci.NewArtifact(nil, nil)
	must(t, err)
	refused(t, prod.PutArtifact(t.Context(), "app", unsigned, Signer{From: dev}), "no signature to give it")
	must(t, prod.TagUnique(t.Context(), "app", "unsigned", unsigned))
	for tag, want := range map[string]bool{"unsigned": true, "missing": false} {
		if got, err := prod.HasTag(t.Context(), "app", tag); got != want || err != nil {
			t.Errorf("HasTag(%q) is %v: %v", tag, got, err)
		}
	}
}

func TestUnsignedAttestationsAreNeverOverwritten(t *testing.T) {
	ctx := t.Context()
	var on atomic.Bool
	store := signedOnly(t, &on)
	image := testImage(t, "amd64")
	digest := image.Digest()
	earlier := testKey(t)
	key := testKey(t)
	old := Layout(t.TempDir())
	must(t, old.Attest(ctx, "app", digest, earlier, attestation(new(int))))
	layers, err := old.attached(ctx, "app", digest, attestationSuffix)
	must(t, err)
	overwrite(t, store, attestationTag(digest), layers)

	on.Store(true)
	refused(t, store.VerifyAttestation(ctx, "app", digest, predicateType, earlier.PublicKey), "withheld by a policy")
	must(t, store.Attest(ctx, "app", digest, key, attestation(new(int))))
	must(t, store.Attest(ctx, "app", digest, locked(t, key), attestation(new(int))))
	must(t, store.VerifyAttestation(ctx, "app", digest, predicateType, key.PublicKey))
	on.Store(false)
	must(t, store.VerifyAttestation(ctx, "app", digest, predicateType, earlier.PublicKey))

	// A copy is refused until the tag is signed where it comes from.
	var always atomic.Bool
	always.Store(true)
	prod := signedOnly(t, &always)
	refused(t, store.Copy(ctx, prod, "app", image), "no signature to give it")
	manifest, err := store.Resolve(ctx, "app", attestationTag(digest))
	must(t, err)
	must(t, store.Sign(ctx, "app", manifest, key))
	must(t, store.Copy(ctx, prod, "app", image))
	must(t, prod.VerifyAttestation(ctx, "app", digest, predicateType, earlier.PublicKey))
}

func TestAListOfReferrersThatHoldsAnImageIsNotSigned(t *testing.T) {
	ctx := t.Context()
	store := Layout(t.TempDir())
	image := testImage(t, "amd64")
	index := testIndex(t)
	must(t, store.Put(ctx, "app", index))
	must(t, store.Tag(ctx, "app", fallbackTag(image.Digest()), index))
	must(t, signAll(ctx, store, image, testKey(t)))
	listed, err := store.Resolve(ctx, "app", fallbackTag(image.Digest()))
	must(t, err)
	tags, err := store.Tags(ctx, "app")
	must(t, err)
	if listed == index.Digest() || slices.Contains(tags, SignatureTag(listed)) {
		t.Errorf("the list %s is unchanged or signed: %q", listed, tags)
	}
}

func TestAnAttestationIsBundledWhileAnotherJobHasUndoneIt(t *testing.T) {
	store, image, ours, theirs := embedded(t), testImage(t, "amd64"), testKey(t), testKey(t)
	must(t, store.Put(t.Context(), "app", image))
	must(t, store.Attest(t.Context(), "app", image.Digest(), theirs, attestation(new(int))))
	tag := sharedTag{store, "app", image.Digest(), attestationSuffix}
	onlyTheirs, err := tag.read(t.Context())
	must(t, err)
	must(t, store.Attest(t.Context(), "app", image.Digest(), ours, attestation(new(int))))
	must(t, store.putManifest(t.Context(), "app", tag.tag(), onlyTheirs.manifest))

	must(t, store.Bundle(t.Context(), "app", image, ours))
	_, bundles, err := store.bundlesOf(t.Context(), "app", image.Digest())
	must(t, err)
	bundled, err := typesBundledBy(t.Context(), bundles, image.Digest(), ours.PublicKey)
	if must(t, err); !bundled[predicateType] {
		t.Errorf("the key has bundled only %v", bundled)
	}
}
