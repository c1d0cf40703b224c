package pgp

import (
	"bytes"
	"crypto"
	"crypto/rsa"
	"io"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/sigstore/sigstore/pkg/signature/options"

	"github.com/caasrel/caasrel/internal/problem"
)

// signerKeyCreated is 2020-01-01. A fingerprint covers the key's date, and a KMS
// gives none, so changing this would change every user's key.
const signerKeyCreated = 1577836800

// FromSigner makes an OpenPGP key of an RSA signer. The public key depends on
// nothing but the RSA key. origin names it in errors.
func FromSigner(origin string, signer signature.Signer) (*Key, error) {
	public, err := signer.PublicKey()
	if err != nil {
		return nil, err
	}
	rsaPublic, ok := public.(*rsa.PublicKey)
	if !ok {
		return nil, problem.In(origin, "is no RSA key, and RPMs need one").Hint("make an RSA key of 3072 bits that signs as PKCS #1 v1.5")
	}
	created := time.Unix(signerKeyCreated, 0)
	key := &Key{signing: &packet.PrivateKey{PublicKey: *packet.NewRSAPublicKey(created, rsaPublic)}, signer: signer}
	primary := &key.signing.PublicKey
	key.primary = primary
	user := packet.NewUserId(userName, "", "")
	binding := &packet.Signature{
		Version: primary.Version, SigType: packet.SigTypePositiveCert, PubKeyAlgo: primary.PubKeyAlgo,
		Hash: crypto.SHA256, CreationTime: created, IssuerKeyId: &primary.KeyId,
		FlagsValid: true, FlagSign: true, FlagCertify: true,
	}
	err = key.withPrivate(func(private *packet.PrivateKey) error {
		return binding.SignUserId(user.Id, primary, private, keyConfig())
	})
	if err != nil {
		return nil, err
	}
	identity := &openpgp.Identity{Name: user.Id, UserId: user, SelfSignature: binding, Signatures: []*packet.Signature{binding}}
	entity := openpgp.Entity{PrimaryKey: primary, Identities: map[string]*openpgp.Identity{user.Id: identity}}
	key.Public, err = armoured(openpgp.PublicKeyType, entity.Serialize)
	return key, err
}

// withPrivate lends sign a private key that calls the signer, and returns the
// signer's error, which go-crypto drops.
func (k *Key) withPrivate(sign func(*packet.PrivateKey) error) error {
	if k.signer == nil {
		return sign(k.signing)
	}
	adapter := &digestSigner{signer: k.signer, public: k.signing.PublicKey.PublicKey}
	err := sign(&packet.PrivateKey{PublicKey: k.signing.PublicKey, PrivateKey: adapter})
	if adapter.err != nil {
		return adapter.err
	}
	return err
}

// digestSigner is a crypto.Signer for one signature.
type digestSigner struct {
	signer signature.Signer
	public crypto.PublicKey
	err    error
}

func (d *digestSigner) Public() crypto.PublicKey { return d.public }

func (d *digestSigner) Sign(_ io.Reader, digest []byte, _ crypto.SignerOpts) ([]byte, error) {
	sig, err := d.signer.SignMessage(bytes.NewReader(nil), options.WithDigest(digest))
	d.err = err
	return sig, err
}
