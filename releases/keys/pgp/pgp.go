// Package pgp has the OpenPGP keys that sign RPMs and a repository's metadata.
package pgp

import (
	"bytes"
	"crypto"
	"crypto/rsa"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/sigstore/sigstore/pkg/signature"

	"github.com/caasrel/caasrel/internal/problem"
)

// Key is an OpenPGP private key, in memory or in a KMS.
type Key struct {
	// Public is the armoured public key, for `rpm --import`.
	Public  []byte
	signing *packet.PrivateKey
	// primary is the key that signs, or the one of which that is a subkey.
	primary *packet.PublicKey
	// signer holds an RSA key, in memory or in a KMS. It is nil for OpenPGP's other algorithms.
	signer signature.Signer
}

const userName = "RPM signing key"

// config keeps to what the rpm of EL7 reads, and makes RSA signatures repeatable.
func config() *packet.Config {
	return &packet.Config{DefaultHash: crypto.SHA256, RSABits: 3072, NonDeterministicSignaturesViaNotation: new(false)}
}

// keyConfig is for a key's signature of itself, in which rpm 4.17 refuses
// critical key flags, and the yum of EL7 a critical date.
func keyConfig() *packet.Config {
	c := config()
	c.InsecureGenerateNonCriticalKeyFlags = true
	c.InsecureGenerateNonCriticalSignatureCreationTime = true
	return c
}

func armoured(kind string, write func(io.Writer) error) ([]byte, error) {
	var out bytes.Buffer
	w, err := armor.Encode(&out, kind, nil)
	if err == nil {
		err = write(w)
	}
	if err == nil {
		err = w.Close()
	}
	return append(out.Bytes(), '\n'), err
}

// Generate returns a new private key and its public key, armoured.
func Generate(password string) (private, public []byte, err error) {
	entity, err := openpgp.NewEntity(userName, "", "", keyConfig())
	if err != nil {
		return nil, nil, err
	}
	entity.Subkeys = nil // It encrypts nothing.
	if password != "" {
		if err := entity.EncryptPrivateKeys([]byte(password), config()); err != nil {
			return nil, nil, err
		}
	}
	if public, err = armoured(openpgp.PublicKeyType, entity.Serialize); err != nil {
		return nil, nil, err
	}
	private, err = armoured(openpgp.PrivateKeyType, func(w io.Writer) error { return entity.SerializePrivateWithoutSigning(w, config()) })
	return private, public, err
}

// ReadRing reads keys, armoured or not.
func ReadRing(data []byte) (openpgp.EntityList, error) {
	if bytes.Contains(data, []byte("-----BEGIN PGP")) {
		return openpgp.ReadArmoredKeyRing(bytes.NewReader(data))
	}
	return openpgp.ReadKeyRing(bytes.NewReader(data))
}

// Holds reports whether public keys include the one with a fingerprint, as a primary key or a subkey.
func Holds(public []byte, fingerprint string) bool {
	ring, _ := ReadRing(public)
	for _, entity := range ring {
		keys := []*packet.PublicKey{entity.PrimaryKey}
		for _, subkey := range entity.Subkeys {
			keys = append(keys, subkey.PublicKey)
		}
		if slices.ContainsFunc(keys, func(key *packet.PublicKey) bool { return fmt.Sprintf("%X", key.Fingerprint) == fingerprint }) {
			return true
		}
	}
	return false
}

// Load opens a private key. origin names it in errors.
func Load(origin string, data []byte, password string) (*Key, error) {
	const hint = "pass the rpm.asc of `caasrel keygen`, or the output of `gpg --export-secret-keys --armor NAME`"
	ring, err := ReadRing(data)
	if err != nil || len(ring) != 1 {
		return nil, problem.In(origin, "is not one OpenPGP key").Hint(hint)
	}
	// The primary key comes first, because older rpm does not know subkeys.
	key, ok := ring[0].SigningKeyById(time.Now(), ring[0].PrimaryKey.KeyId)
	if !ok || key.PrivateKey == nil || key.PrivateKey.Dummy() {
		key, ok = ring[0].SigningKey(time.Now())
	}
	if !ok || key.PrivateKey == nil || key.PrivateKey.Dummy() {
		return nil, problem.In(origin, "has no private key that may sign today").Hint("check its expiry, and " + hint)
	}
	if key.PrivateKey.Decrypt([]byte(password)) != nil {
		return nil, problem.In(origin, "the password does not open this key").Hint("set CAASREL_RPM_PASSWORD to the key's password")
	}
	loaded := &Key{signing: key.PrivateKey, primary: ring[0].PrimaryKey}
	if private, ok := key.PrivateKey.PrivateKey.(*rsa.PrivateKey); ok {
		if loaded.signer, err = signature.LoadRSAPKCS1v15Signer(private, crypto.SHA256); err != nil {
			return nil, err
		}
	}
	loaded.Public, err = armoured(openpgp.PublicKeyType, ring[0].Serialize)
	return loaded, err
}

// Fingerprint names the key that signs.
func (k *Key) Fingerprint() string { return fmt.Sprintf("%X", k.signing.Fingerprint) }

// IsRSA tells rpm's two kinds of signature tag apart.
func (k *Key) IsRSA() bool {
	return k.signing.PubKeyAlgo == packet.PubKeyAlgoRSA || k.signing.PubKeyAlgo == packet.PubKeyAlgoRSASignOnly
}

// Sign returns a detached signature of what message writes. It bears the key's
// own date, so that signing again gives the same file.
func (k *Key) Sign(message func(io.Writer) error) ([]byte, error) {
	sig := &packet.Signature{
		Version: k.signing.Version, SigType: packet.SigTypeBinary, PubKeyAlgo: k.signing.PubKeyAlgo,
		Hash: crypto.SHA256, CreationTime: k.signing.CreationTime, IssuerKeyId: &k.signing.KeyId,
	}
	digest, err := sig.PrepareSign(config())
	if err == nil {
		err = message(digest)
	}
	if err == nil {
		err = k.withPrivate(func(private *packet.PrivateKey) error { return sig.Sign(digest, private, config()) })
	}
	var out bytes.Buffer
	if err == nil {
		err = sig.Serialize(&out)
	}
	return out.Bytes(), err
}

// SignArmoured returns the content of data's .asc file.
func (k *Key) SignArmoured(data []byte) ([]byte, error) {
	writing := func(data []byte) func(io.Writer) error {
		return func(w io.Writer) error {
			_, err := w.Write(data)
			return err
		}
	}
	sig, err := k.Sign(writing(data))
	if err != nil {
		return nil, err
	}
	return armoured(openpgp.SignatureType, writing(sig))
}
