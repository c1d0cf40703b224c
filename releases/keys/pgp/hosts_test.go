package pgp

import (
	"bytes"
	"slices"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

func TestEachDistributionRefusesTheKeysThatItsRPMCannotCheck(t *testing.T) {
	rsa := &packet.Config{RSABits: 2048}
	edDSA := &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA}
	for name, c := range map[string]struct {
		primary, subkey *packet.Config
		refusedBy       []string
	}{
		"RSA":                 {rsa, nil, nil},
		"an RSA subkey":       {rsa, rsa, []string{"el7"}},
		"EdDSA":               {edDSA, nil, []string{"el7", "el8"}},
		"RSA under EdDSA":     {edDSA, rsa, []string{"el7", "el8"}},
		"ECDSA":               {&packet.Config{Algorithm: packet.PubKeyAlgoECDSA, Curve: packet.CurveNistP256}, nil, []string{"el7", "el8", "el9"}},
		"OpenPGP's version 6": {&packet.Config{Algorithm: packet.PubKeyAlgoEd25519, V6Keys: true}, nil, []string{"el7", "el8", "el9"}},
	} {
		key := generateKey(t, c.primary, c.subkey)
		for _, dist := range []string{"", "el7", "el8", "el9"} {
			if err := key.CheckFor(dist); (err != nil) != slices.Contains(c.refusedBy, dist) {
				t.Errorf("%s on %q: got %v", name, dist, err)
			}
		}
	}
}

// generateKey returns a key that signs with its subkey, if that is set.
func generateKey(t *testing.T, primary, subkey *packet.Config) *Key {
	t.Helper()
	entity, err := openpgp.NewEntity("test", "", "", primary)
	if err == nil && subkey != nil {
		err = entity.AddSigningSubkey(subkey)
	}
	if err != nil {
		t.Fatal(err)
	}
	var private bytes.Buffer
	if err := entity.SerializePrivate(&private, nil); err != nil {
		t.Fatal(err)
	}
	key, err := Load("test", private.Bytes(), "")
	if err != nil {
		t.Fatal(err)
	}
	if subkey != nil {
		key.signing = entity.Subkeys[len(entity.Subkeys)-1].PrivateKey
	}
	return key
}
