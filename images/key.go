package images

import (
	"bytes"
	"crypto"
	"encoding/base64"
	"strings"
	"sync"

	"github.com/sigstore/cosign/v2/pkg/cosign"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/sigstore/sigstore/pkg/signature"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
)

// PublicKey checks cosign signatures.
type PublicKey struct {
	// PEM is the key as cosign.pub holds it.
	PEM      []byte
	verifier signature.Verifier
}

// Key makes cosign signatures.
type Key struct {
	*PublicKey
	signer func() (signature.Signer, error)
}

// GenerateKey returns the content of a new cosign.key and cosign.pub.
func GenerateKey(password string) (private, public []byte, err error) {
	keys, err := cosign.GenerateKeyPair(func(bool) ([]byte, error) { return []byte(password), nil })
	if err != nil {
		return nil, nil, err
	}
	return keys.PrivateBytes, keys.PublicBytes, nil
}

// ThrowawayKey returns a key that exists only in memory.
func ThrowawayKey() (*Key, error) {
	signer, _, err := signature.NewDefaultECDSASignerVerifier()
	if err != nil {
		return nil, err
	}
	return NewKey(signer)
}

// OpenKey is a lazy LoadKey. If the cache has the public key, the private one is decrypted
// only when WaitForKey or Sign needs it, because that takes longer than a whole build
// with nothing to sign.
func OpenKey(cache *store.Store, origin string, pem []byte, password string) (*Key, error) {
	load := sync.OnceValues(func() (*Key, error) { return LoadKey(origin, pem, password) })
	var known []byte
	entry := store.KeyOf("public key", pem)
	if cache.GetResult(entry, &known) {
		if public, err := LoadPublicKey(origin, known); err == nil {
			return &Key{public, func() (signature.Signer, error) {
				key, err := load()
				if err != nil {
					return nil, err
				} else if !bytes.Equal(key.PEM, public.PEM) {
					cache.PutResult(entry, key.PEM)
					return nil, problem.In(origin, "the cache had another public key for it").Hint("run the command again")
				}
				return key.signer()
			}}, nil
		}
	}
	key, err := load()
	if err == nil {
		cache.PutResult(entry, key.PEM)
	}
	return key, err
}

// WaitForKey waits until the key is open, and fails if it cannot be.
func WaitForKey(k *Key) error {
	_, err := k.signer()
	return err
}

// LoadKey decrypts a cosign private key. origin names it in errors.
func LoadKey(origin string, pem []byte, password string) (*Key, error) {
	sv, err := cosign.LoadPrivateKey(pem, []byte(password), nil)
	if err != nil && strings.Contains(err.Error(), "decrypt") {
		return nil, problem.In(origin, "the password does not open this key").Hint("set COSIGN_PASSWORD to the key's password")
	}
	if err != nil {
		return nil, problem.In(origin, "is no cosign private key").Hint("pass the cosign.key that `caasrel keygen` or `cosign generate-key-pair` wrote")
	}
	key, err := NewKey(sv)
	if err == nil {
		// A key from a file may use another hash than SHA-256, which its own verifier knows.
		key.verifier = sv
	}
	return key, err
}

// NewKey signs through any of sigstore's signers that uses SHA-256, such as a
// key in a KMS. Signatures are checked without the signer.
func NewKey(signer signature.Signer) (*Key, error) {
	public, err := signer.PublicKey()
	if err != nil {
		return nil, err
	}
	key, err := newPublicKey(public)
	if err != nil {
		return nil, err
	}
	return &Key{PublicKey: key, signer: func() (signature.Signer, error) { return signer, nil }}, nil
}

// LoadPublicKey reads a cosign.pub. origin names it in errors.
func LoadPublicKey(origin string, pem []byte) (*PublicKey, error) {
	key, err := parsePublicKey(pem)
	if err != nil {
		return nil, problem.In(origin, "is no public key").Hint("pass the cosign.pub of the key that signed the release")
	}
	return key, nil
}

func parsePublicKey(pem []byte) (*PublicKey, error) {
	public, err := cryptoutils.UnmarshalPEMToPublicKey(pem)
	if err != nil {
		return nil, err
	}
	return newPublicKey(public)
}

func newPublicKey(public crypto.PublicKey) (*PublicKey, error) {
	verifier, err := signature.LoadVerifier(public, crypto.SHA256)
	if err != nil {
		return nil, err
	}
	canonical, err := cryptoutils.MarshalPublicKeyToPEM(public)
	if err != nil {
		return nil, err
	}
	return &PublicKey{PEM: canonical, verifier: verifier}, nil
}

// Sign returns a signature in base64, as `cosign sign-blob` writes it.
func (k *Key) Sign(message []byte) (string, error) {
	signer, err := k.signer()
	if err != nil {
		return "", err
	}
	raw, err := signer.SignMessage(bytes.NewReader(message))
	return base64.StdEncoding.EncodeToString(raw), err
}

// Signed reports whether sig, in base64, is this key's signature of message.
func (k *PublicKey) Signed(message []byte, sig string) bool {
	raw, err := base64.StdEncoding.DecodeString(strings.TrimSpace(sig))
	return err == nil && k.verifier.VerifySignature(bytes.NewReader(raw), bytes.NewReader(message)) == nil
}
