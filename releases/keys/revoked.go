package keys

import (
	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/releases/keys/pgp"
)

// Revoked opens public keys of both kinds. It asks no KMS, where a stolen key may be gone.
func Revoked(env, locations []string) (cosign []*images.PublicKey, rpm []string, err error) {
	for _, location := range locations {
		data, err := read(env, location)
		if err != nil {
			return nil, nil, err
		}
		if ring, err := pgp.ReadRing(data); err == nil && len(ring) > 0 {
			rpm = append(rpm, string(data))
			continue
		}
		key, err := images.LoadPublicKey(location, data)
		if err != nil {
			return nil, nil, problem.In(location, "is no public key, so it cannot be revoked").Hint("name the cosign.pub, or the OpenPGP public key")
		}
		cosign = append(cosign, key)
	}
	return cosign, rpm, nil
}
