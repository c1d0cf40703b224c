package kms

import (
	"bytes"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/asn1"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

// isolate drops the settings of whoever runs the test, so that only a mock can be reached.
func isolate(t *testing.T, reference Reference) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); reference.Reads(name) {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", t.TempDir())
}

func mockVault(t *testing.T, handler http.HandlerFunc) Reference {
	const reference = Reference("hashivault://release")
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	isolate(t, reference)
	t.Setenv("VAULT_ADDR", strings.Replace(server.URL, "://", "://user:proxy-password@", 1))
	t.Setenv("VAULT_TOKEN", "made-up-token")
	return reference
}

func TestAKMSThatHangsIsGivenUpOn(t *testing.T) {
	reference := mockVault(t, func(http.ResponseWriter, *http.Request) { <-t.Context().Done() })
	_, err := open(t.Context(), reference, 10*time.Millisecond)
	wantError(t, err, "hashivault://release: cannot read the public key: the KMS gave no answer within 10ms")
}

func TestCancellingEndsTheWait(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	reference := mockVault(t, func(http.ResponseWriter, *http.Request) {
		cancel()
		<-t.Context().Done()
	})
	if _, err := Open(ctx, reference); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}

func TestErrorsQuoteNoCredential(t *testing.T) {
	reference := mockVault(t, func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		_, _ = fmt.Fprintf(w, `{"errors": ["%s is unknown"]}`, r.Header.Get("X-Vault-Token"))
	})
	_, err := Open(t.Context(), reference)
	wantError(t, err, "$VAULT_TOKEN is unknown")
	if strings.Contains(err.Error(), "proxy-password") {
		t.Errorf("the address's password is in %q", err)
	}
}

// mockAWS answers the three calls of AWS KMS that signing needs. It shows one key, and signs with another or the same.
func mockAWS(t *testing.T, shown crypto.PublicKey, signer crypto.Signer, opts crypto.SignerOpts, algorithm string) Reference {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Message []byte }
		_ = json.NewDecoder(r.Body).Decode(&request)
		var answer struct {
			KeyMetadata          struct{ SigningAlgorithms []string }
			PublicKey, Signature []byte
		}
		answer.KeyMetadata.SigningAlgorithms = []string{algorithm}
		answer.PublicKey = must(x509.MarshalPKIXPublicKey(shown))
		if r.Header.Get("X-Amz-Target") == "TrentService.Sign" {
			answer.Signature = must(signer.Sign(rand.Reader, request.Message, opts))
		}
		_ = json.NewEncoder(w).Encode(answer)
	}))
	t.Cleanup(server.Close)
	authority := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	reference := Reference("awskms://" + server.Listener.Addr().String() + "/alias/release")
	isolate(t, reference)
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ACCESS_KEY_ID": "made-up-id", "AWS_SECRET_ACCESS_KEY": "made-up-secret",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_REGION": "eu-north-1", "AWS_ENDPOINT_URL": server.URL, "AWS_CA_BUNDLE": authority,
	} {
		t.Setenv(name, value)
	}
	return reference
}

func TestAWS(t *testing.T) {
	p256 := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	rotated := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	p384 := must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader))
	rsaKey := must(rsa.GenerateKey(rand.Reader, 2048))
	sign := func(reference Reference) ([]byte, error) {
		key, err := Open(t.Context(), reference)
		if err != nil {
			return nil, err
		}
		return key.SignMessage(strings.NewReader("record"))
	}
	digest := sha256.Sum256([]byte("record"))

	sig, err := sign(mockAWS(t, p256.Public(), p256, crypto.SHA256, "ECDSA_SHA_256"))
	if err != nil || !ecdsa.VerifyASN1(&p256.PublicKey, digest[:], sig) {
		t.Errorf("P-256 gave no good signature: %v", err)
	}
	sig, err = sign(mockAWS(t, rsaKey.Public(), rsaKey, crypto.SHA256, "RSASSA_PKCS1_V1_5_SHA_256"))
	if err != nil || rsa.VerifyPKCS1v15(&rsaKey.PublicKey, crypto.SHA256, digest[:], sig) != nil {
		t.Errorf("RSA gave no good signature: %v", err)
	}
	_, err = sign(mockAWS(t, p256.Public(), rotated, crypto.SHA256, "ECDSA_SHA_256"))
	wantError(t, err, "does not verify")
	_, err = sign(mockAWS(t, rsaKey.Public(), rsaKey, &rsa.PSSOptions{Hash: crypto.SHA256}, "RSASSA_PSS_SHA_256"))
	wantError(t, err, "does not verify")
	_, err = sign(mockAWS(t, p384.Public(), p384, crypto.SHA384, "ECDSA_SHA_384"))
	wantError(t, err, "is an ECDSA P-384 key")
}

func TestRejoinKeepsLeadingZeros(t *testing.T) {
	want := bytes.Repeat([]byte{0, 0xff}, 128)
	split := must(asn1.Marshal([]*big.Int{new(big.Int).SetBytes(want[:128]), new(big.Int).SetBytes(want[128:])}))
	if got := rejoin(split, len(want)); !bytes.Equal(got, want) {
		t.Errorf("got %x", got)
	}
}

func TestParse(t *testing.T) {
	for location, want := range map[string]bool{
		"hashivault://release": true, "awskms:///alias/release": true, "my-hsm://slot/1": true,
		"env://KEY": false, "keys/cosign.key": false, "./odd://name": false, "://": false,
	} {
		if _, got := Parse(location); got != want {
			t.Errorf("%s: got %v", location, got)
		}
	}
}
