package keys

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"strings"
	"testing"

	"github.com/sigstore/sigstore/pkg/cryptoutils"
)

func TestOnlyARelativePathIsResolved(t *testing.T) {
	if got := From("/work", "keys/cosign.key"); got != "/work/keys/cosign.key" {
		t.Errorf("got %q", got)
	}
	for _, location := range []string{"", "/etc/cosign.key", "env://KEY", "hashivault://release", "-----BEGIN"} {
		if got := From("/work", location); got != location {
			t.Errorf("%q became %q", location, got)
		}
	}
}

func TestAKeyPassedAsItsLocationIsNotPrinted(t *testing.T) {
	_, err := RPM(t.Context(), nil, "-----BEGIN PGP PRIVATE KEY BLOCK-----\nc2VjcmV0")
	if err == nil || strings.Contains(err.Error(), "c2VjcmV0") {
		t.Errorf("got %v", err)
	}
}

func TestAPublicKeyInAVariableMayHaveWindowsLineEnds(t *testing.T) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	pem, err := cryptoutils.MarshalPublicKeyToPEM(private.Public())
	if err != nil {
		t.Fatal(err)
	}
	env := []string{"KEY=\ufeff" + strings.ReplaceAll(string(pem), "\n", "\r\n")}
	if !IsPublic(env, "env://KEY") {
		t.Error("it counts as a private key")
	}
	if key, err := Public(t.Context(), env, "env://KEY"); err != nil || string(key.PEM) != string(pem) {
		t.Errorf("got %v, %v", key, err)
	}
	if cosign, rpm, err := Revoked(env, []string{"env://KEY"}); err != nil || len(cosign) != 1 || len(rpm) != 0 {
		t.Errorf("revoked %v and %v: %v", cosign, rpm, err)
	}
}

func TestWhatCannotBeRevoked(t *testing.T) {
	for location, want := range map[string]string{
		"hashivault://release": "is in a KMS", "env://UNSET": "is empty", "env://TEXT": "is no public key",
	} {
		if _, _, err := Revoked([]string{"TEXT=text"}, []string{location}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", location, err, want)
		}
	}
}
