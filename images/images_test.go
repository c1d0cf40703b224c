package images_test

import (
	"errors"
	"testing"

	"github.com/sigstore/sigstore/pkg/signature"

	"github.com/caasrel/caasrel/images"
)

func TestErrorsCanBeToldApart(t *testing.T) {
	ctx := t.Context()
	store := images.Layout("testdata/layout")
	if _, err := store.Get(ctx, "empty", "2.0"); !errors.Is(err, images.ErrMissing) {
		t.Errorf("a tag that is not there gives %v", err)
	}

	signer, _, err := signature.NewDefaultECDSASignerVerifier()
	if err != nil {
		t.Fatal(err)
	}
	key, err := images.NewKey(signer)
	if err != nil {
		t.Fatal(err)
	}
	public, err := images.LoadPublicKey("cosign.pub", key.PEM)
	if err != nil {
		t.Fatal(err)
	}
	digest, err := store.Resolve(ctx, "empty", "1.0")
	if err != nil {
		t.Fatal(err)
	}
	if err := store.VerifySignature(ctx, "empty", digest, public); !errors.Is(err, images.ErrUnsigned) {
		t.Errorf("an unsigned image gives %v", err)
	}
	if predicate, err := store.Predicate(ctx, "empty", digest, "https://spdx.dev/Document", public); err == nil {
		t.Errorf("an image with no attestation gives %s", predicate)
	}
}
