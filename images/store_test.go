package images

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/caasrel/caasrel/images/oci"
)

const predicateType = "https://example.com/predicate"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func embedded(t *testing.T) *Store {
	address, stop, err := Serve(t.TempDir())
	must(t, err)
	t.Cleanup(stop)
	store, err := Registry(address+"/test", Network{})
	must(t, err)
	return store
}

// inEachStore runs a test against a registry and a layout.
func inEachStore(t *testing.T, test func(*testing.T, *Store)) {
	t.Run("registry", func(t *testing.T) { test(t, embedded(t)) })
	t.Run("layout", func(t *testing.T) { test(t, Layout(t.TempDir())) })
}

func testImage(t *testing.T, arch string) *Artifact {
	layer := oci.InMemory(types.OCILayer, []byte("files for "+arch))
	image, err := oci.NewImage([]byte(`{"os":"linux","architecture":"`+arch+`"}`), []Blob{layer}, nil)
	must(t, err)
	return image
}

func testIndex(t *testing.T) *Artifact {
	index, err := oci.Combine([]*Artifact{testImage(t, "amd64"), testImage(t, "arm64")})
	must(t, err)
	return index
}

func testKey(t *testing.T) *Key {
	key, err := ThrowawayKey()
	must(t, err)
	return key
}

// attestation counts how often its predicate is asked for.
func attestation(calls *int) []Attestation {
	return []Attestation{{Type: predicateType, Predicate: func(context.Context) (json.RawMessage, error) {
		*calls++
		return json.RawMessage(`{"z":12345678901234567890,"a":1}`), nil
	}}}
}

// overwrite writes a tag of "app" as another program would: with these layers alone, and unsigned.
func overwrite(t *testing.T, store *Store, tag string, layers []Blob) {
	a, err := signatureImage(layers)
	must(t, err)
	must(t, store.Put(t.Context(), "app", a))
	must(t, store.MoveTag(t.Context(), "app", tag, a))
}

func TestPutAndTag(t *testing.T) {
	inEachStore(t, func(t *testing.T, store *Store) {
		ctx := t.Context()
		index := testIndex(t)
		must(t, store.Put(ctx, "app", index))
		if _, err := store.Get(ctx, "app", "1"); !errors.Is(err, ErrMissing) {
			t.Errorf("before Tag: %v", err)
		}
		must(t, store.Tag(ctx, "app", "1", index))
		must(t, store.Tag(ctx, "app", "1", index))
		got, err := store.Get(ctx, "app", "1")
		must(t, err)
		layer, err := got.For("arm64").Layers[0].Bytes(ctx)
		must(t, err)
		if got.Digest() != index.Digest() || string(layer) != "files for arm64" {
			t.Errorf("read back %s with the layer %q", got.Digest(), layer)
		}
		_, _, err = store.Base(ctx, nil, "app", "1", "s390x")
		refused(t, err, "no image for linux/s390x")

		other := index.Children[0]
		refused(t, store.Tag(ctx, "app", "1", other), "already stands for other content, "+index.Digest())
		must(t, store.MoveTag(ctx, "app", "1", other))
		digest, err := store.Resolve(ctx, "app", "1")
		must(t, err)
		tags, err := store.Tags(ctx, "app")
		must(t, err)
		if digest != other.Digest() || !slices.Equal(tags, []string{"1"}) {
			t.Errorf("after a move: %s, with the tags %q", digest, tags)
		}
	})
}

func TestSignaturesOfSeveralKeys(t *testing.T) {
	inEachStore(t, func(t *testing.T, store *Store) {
		ctx := t.Context()
		digest := testImage(t, "amd64").Digest()
		first := testKey(t)
		second := testKey(t)
		must(t, store.Sign(ctx, "app", digest, first))
		refused(t, store.VerifySignature(ctx, "app", digest, second.PublicKey), "no signature by this key")
		must(t, store.Sign(ctx, "app", digest, second))
		must(t, store.Sign(ctx, "app", digest, first))
		must(t, store.VerifySignature(ctx, "app", digest, first.PublicKey))
		layers, err := store.attached(ctx, "app", digest, signatureSuffix)
		must(t, err)
		if len(layers) != 2 {
			t.Errorf("%d signatures, want one for each key", len(layers))
		}

		other := testImage(t, "arm64").Digest()
		overwrite(t, store, SignatureTag(other), layers)
		refused(t, store.VerifySignature(ctx, "app", other, first.PublicKey), "no signature by this key")
	})
}

func TestAttestations(t *testing.T) {
	inEachStore(t, func(t *testing.T, store *Store) {
		ctx := t.Context()
		digest := testImage(t, "amd64").Digest()
		key := testKey(t)
		calls := 0
		must(t, store.Attest(ctx, "app", digest, key, attestation(&calls)))
		must(t, store.Attest(ctx, "app", digest, key, attestation(&calls)))
		if calls != 1 {
			t.Errorf("the predicate was made %d times", calls)
		}
		must(t, store.VerifyAttestation(ctx, "app", digest, predicateType, key.PublicKey))
		refused(t, store.VerifyAttestation(ctx, "app", digest, predicateType, testKey(t).PublicKey), "attestation by this key")

		layers, err := store.attached(ctx, "app", digest, attestationSuffix)
		must(t, err)
		data, err := layers[0].Bytes(ctx)
		must(t, err)
		var envelope struct{ Payload []byte }
		must(t, json.Unmarshal(data, &envelope))
		// A way through maps would sort the keys, and round the number.
		if !strings.Contains(string(envelope.Payload), `"predicate":{"z":12345678901234567890,"a":1}`) {
			t.Errorf("the statement is %s", envelope.Payload)
		}

		// Only what is signed counts, not the tag or the annotation.
		other := testImage(t, "arm64").Digest()
		overwrite(t, store, attestationTag(other), layers)
		refused(t, store.VerifyAttestation(ctx, "app", other, predicateType, key.PublicKey), "attestation by this key")
		layers[0].Annotations[typeAnnotation] = "other"
		overwrite(t, store, attestationTag(digest), layers)
		refused(t, store.VerifyAttestation(ctx, "app", digest, "other", key.PublicKey), "no other attestation")
	})
}

func TestCopyTakesSignaturesAndSetsNoTag(t *testing.T) {
	inEachStore(t, func(t *testing.T, from *Store) {
		inEachStore(t, func(t *testing.T, to *Store) {
			ctx := t.Context()
			index := testIndex(t)
			key := testKey(t)
			theirs := testKey(t)
			must(t, from.Put(ctx, "app", index))
			must(t, from.Tag(ctx, "app", "1", index))
			for _, digest := range index.Digests() {
				must(t, from.Sign(ctx, "app", digest, key))
				must(t, from.Attest(ctx, "app", digest, key, attestation(new(int))))
			}
			must(t, to.Sign(ctx, "app", index.Digest(), theirs))
			stored, err := from.Get(ctx, "app", "1")
			must(t, err)
			must(t, from.Copy(ctx, to, "app", stored))
			for _, digest := range index.Digests() {
				_, err := to.Get(ctx, "app", digest)
				must(t, err)
				must(t, to.VerifySignature(ctx, "app", digest, key.PublicKey))
				must(t, to.VerifyAttestation(ctx, "app", digest, predicateType, key.PublicKey))
			}
			must(t, to.VerifySignature(ctx, "app", index.Digest(), theirs.PublicKey))
			if digest, err := to.Resolve(ctx, "app", "1"); digest != "" || err != nil {
				t.Errorf("the tag stands for %q: %v", digest, err)
			}
		})
	})
}

func TestADamagedLayoutIsRefused(t *testing.T) {
	ctx := t.Context()
	dir := t.TempDir()
	store := Layout(dir)
	image := testImage(t, "amd64")
	must(t, store.Put(ctx, "app", image))
	stored, err := store.Get(ctx, "app", image.Digest())
	must(t, err)

	must(t, os.WriteFile(filepath.Join(dir, "blobs/sha256", image.Layers[0].Digest.Hex), []byte("files for arm64"), 0o644))
	refused(t, store.Copy(ctx, Layout(t.TempDir()), "app", stored), "does not match its digest")
	must(t, os.WriteFile(filepath.Join(dir, "blobs/sha256", image.Descriptor().Digest.Hex), []byte("{}"), 0o644))
	_, err = store.Get(ctx, "app", image.Digest())
	refused(t, err, "does not match its digest")
	must(t, os.WriteFile(filepath.Join(dir, "index.json"), []byte("["), 0o644))
	_, err = store.Tags(ctx, "app")
	refused(t, err, "is no OCI index")
}

func TestBadAddressesAreRefused(t *testing.T) {
	for address, want := range map[string]string{
		"https://registry.example.invalid":   "is no registry address",
		"registry.example.invalid/Upper":     "is no registry address",
		"caas":                               "is no registry address",
		"me:secret@registry.example.invalid": "cannot hold a user or a password",
	} {
		_, err := Registry(address, Network{})
		refused(t, err, want)
	}
}

func TestKeys(t *testing.T) {
	private, public, err := GenerateKey("right")
	must(t, err)
	_, err = LoadKey("cosign.key", private, "wrong")
	refused(t, err, "the password does not open this key")
	_, err = LoadKey("cosign.pub", public, "right")
	refused(t, err, "is no cosign private key")
	_, err = LoadPublicKey("cosign.key", private)
	refused(t, err, "is no public key")

	key, err := LoadKey("cosign.key", private, "right")
	must(t, err)
	trusted, err := LoadPublicKey("cosign.pub", public)
	must(t, err)
	signature, err := key.Sign([]byte("message"))
	must(t, err)
	if !trusted.Signed([]byte("message"), signature+"\n") {
		t.Error("a sound signature is refused")
	}
	if trusted.Signed([]byte("massage"), signature) {
		t.Error("the signature passes for another message")
	}
}
