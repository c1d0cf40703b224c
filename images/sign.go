package images

import (
	"context"
	"encoding/json"

	"github.com/sigstore/sigstore/pkg/signature"

	"github.com/caasrel/caasrel/internal/places"
)

// Key makes cosign signatures. Its field PublicKey checks them.
type Key = places.Key

// PublicKey checks cosign signatures. Its field PEM is the key as cosign.pub holds it.
type PublicKey = places.PublicKey

// GenerateKey returns the content of a new cosign.key and cosign.pub.
func GenerateKey(password string) (private, public []byte, err error) {
	return places.GenerateKey(password)
}

// LoadKey decrypts a cosign private key. origin names it in errors.
func LoadKey(origin string, pem []byte, password string) (*Key, error) {
	return places.LoadKey(origin, pem, password)
}

// NewKey signs through any of sigstore's signers that uses SHA-256, such as a key in a KMS.
func NewKey(signer signature.Signer) (*Key, error) { return places.NewKey(signer) }

// LoadPublicKey reads a cosign.pub. origin names it in errors.
func LoadPublicKey(origin string, pem []byte) (*PublicKey, error) {
	return places.LoadPublicKey(origin, pem)
}

// Sign makes sure that key has signed a digest, and proves it by reading the
// signature back. Other keys' signatures stay.
func (p *Place) Sign(ctx context.Context, name, digest string, key *Key) error {
	return p.inner().Sign(ctx, name, digest, key)
}

// VerifySignature fails unless one of the keys has signed the digest.
func (p *Place) VerifySignature(ctx context.Context, name, digest string, keys ...*PublicKey) error {
	return p.inner().VerifySignature(ctx, name, digest, keys...)
}

// Predicate returns the claim of a type, such as an SBOM, that one of the keys has attested about the digest.
func (p *Place) Predicate(ctx context.Context, name, digest, predicateType string, keys ...*PublicKey) (json.RawMessage, error) {
	return p.inner().Predicate(ctx, name, digest, predicateType, keys...)
}
