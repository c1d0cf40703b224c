package pgp

import (
	"bytes"
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/big"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/sigstore/sigstore/pkg/signature"
)

// fixedSigner has a made-up modulus and signature, so that a key's bytes can be pinned.
type fixedSigner struct{ err error }

func (*fixedSigner) PublicKey(...signature.PublicKeyOption) (crypto.PublicKey, error) {
	return &rsa.PublicKey{N: new(big.Int).SetBytes(bytes.Repeat([]byte{0xc5}, 256)), E: 65537}, nil
}

func (s *fixedSigner) SignMessage(io.Reader, ...signature.SignOption) ([]byte, error) {
	return bytes.Repeat([]byte{0x5a}, 256), s.err
}

func fromSigner(t *testing.T, signer signature.Signer) *Key {
	t.Helper()
	key, err := FromSigner("kms://key", signer)
	if err != nil {
		t.Fatal(err)
	}
	return key
}

// Hosts have imported these keys, so no change here or in go-crypto may alter them.
func TestAKeyFromASignerNeverChanges(t *testing.T) {
	key := fromSigner(t, &fixedSigner{})
	if got := key.Fingerprint(); got != "06EF1FE06C76B4655AADCA57866DDA5F9F4C7989" {
		t.Errorf("the fingerprint is %s", got)
	}
	if got := fmt.Sprintf("%x", sha256.Sum256(key.Public)); got != "b75a66ec5757d843368ecd84630e93f7e272555ca787183b804454f1b328b22f" {
		t.Errorf("the public key has the digest %s", got)
	}
}

func TestASignersErrorIsKept(t *testing.T) {
	signer := &fixedSigner{}
	key := fromSigner(t, signer)
	signer.err = errors.New("refused")
	if _, err := key.SignArmoured([]byte("index")); !errors.Is(err, signer.err) {
		t.Errorf("signing gave %v", err)
	}
	if _, err := FromSigner("kms://key", signer); !errors.Is(err, signer.err) {
		t.Errorf("opening gave %v", err)
	}
}

// rpm 4.17 refuses a key with a critical subpacket that it does not act on.
func TestKeysHaveNoCriticalSubpacket(t *testing.T) {
	_, generated, err := Generate("")
	if err != nil {
		t.Fatal(err)
	}
	const keyFlags, critical = 27, 0x80
	for name, public := range map[string][]byte{"generated": generated, "from a signer": fromSigner(t, &fixedSigner{}).Public} {
		hasFlags := false
		for _, subpacket := range hashedSubpackets(t, public) {
			hasFlags = hasFlags || subpacket.SubType == keyFlags
			if subpacket.SubType&critical != 0 {
				t.Errorf("%s: subpacket %d is critical", name, subpacket.SubType&^critical)
			}
		}
		if !hasFlags {
			t.Errorf("%s: there are no plain key flags", name)
		}
	}
}

// hashedSubpackets reads the first signature in an armoured key.
func hashedSubpackets(t *testing.T, public []byte) []*packet.OpaqueSubpacket {
	t.Helper()
	block, err := armor.Decode(bytes.NewReader(public))
	if err != nil {
		t.Fatal(err)
	}
	const signatureTag = 2
	packets := packet.NewOpaqueReader(block.Body)
	for {
		p, err := packets.Next()
		if err != nil {
			t.Fatal(err)
		}
		if p.Tag != signatureTag {
			continue
		}
		size := binary.BigEndian.Uint16(p.Contents[4:])
		subpackets, err := packet.OpaqueSubpackets(p.Contents[6 : 6+size])
		if err != nil {
			t.Fatal(err)
		}
		return subpackets
	}
}
