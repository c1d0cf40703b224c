package pgp

import (
	"bytes"
	"slices"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/caasrel/caasrel/internal/problem"
)

// rpmSupport is what a distribution's rpm checks, besides RSA and DSA signatures by a primary key.
type rpmSupport struct{ subkeys, edDSA bool }

// olderRPMs are the distributions whose rpm is older than 4.19. None has ECDSA, or keys newer than OpenPGP's version 4.
var olderRPMs = map[string]rpmSupport{
	"el6": {}, "el7": {}, "amzn2": {},
	"el8":      {subkeys: true},
	"el9":      {subkeys: true, edDSA: true},
	"amzn2023": {subkeys: true, edDSA: true},
}

var algorithmNames = map[packet.PublicKeyAlgorithm]string{
	packet.PubKeyAlgoECDSA: "ECDSA", packet.PubKeyAlgoEdDSA: "EdDSA", packet.PubKeyAlgoEd25519: "Ed25519", packet.PubKeyAlgoEd448: "Ed448",
}

// CheckFor fails if the rpm of a distribution, such as el9, is known not to check the key's signatures.
func (k *Key) CheckFor(dist string) error {
	support, isOlder := olderRPMs[dist]
	if !isOlder {
		return nil
	}
	refuse := func(reason string) error {
		return problem.New("the rpm of %s cannot check the RPM key %s: it has no support for %s", dist, k.Fingerprint(), reason).
			Hint("sign with an RSA primary key, such as the rpm.asc of `caasrel keygen`")
	}
	if k.IsSubkey() && !support.subkeys {
		return refuse("subkeys")
	}
	// rpm reads the primary key even if a subkey signs.
	for _, key := range []*packet.PublicKey{&k.signing.PublicKey, k.primary} {
		if key.Version != 4 {
			return refuse("this version of OpenPGP")
		}
		name, isCurve := algorithmNames[key.PubKeyAlgo]
		supported := !isCurve || key.PubKeyAlgo == packet.PubKeyAlgoEdDSA && support.edDSA
		if !supported {
			return refuse("the algorithm " + name)
		}
	}
	return nil
}

// IsSubkey reports whether a subkey signs.
func (k *Key) IsSubkey() bool { return k.signing.KeyId != k.primary.KeyId }

// CheckAfter fails if a host that has imported these keys would not come to accept this one.
func (k *Key) CheckAfter(imported openpgp.EntityList) error {
	return CheckSubkey(k.primary, k.signing.KeyId, imported)
}

// CheckSubkey fails if the imported keys have a primary key, but not the subkey of it that
// signs. dnf imports each primary key once, so such a host never learns the subkey.
func CheckSubkey(primary *packet.PublicKey, signer uint64, imported openpgp.EntityList) error {
	hasPrimary := slices.ContainsFunc(imported, func(entity *openpgp.Entity) bool {
		return bytes.Equal(entity.PrimaryKey.Fingerprint, primary.Fingerprint)
	})
	if !hasPrimary || len(imported.KeysById(signer)) > 0 {
		return nil
	}
	return problem.New("hosts have the RPM key %X without its subkey %016X, and rpm learns no new subkey of a key that it has", primary.Fingerprint, signer).
		Hint("sign with the earlier subkey, or with a wholly new key from `caasrel keygen`; bump whatever the new subkey has signed")
}
