// Package keys opens signing keys by their location: a file, env://NAME, or a
// reference to a KMS.
package keys

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/releases/keys/kms"
	"github.com/caasrel/caasrel/releases/keys/pgp"
)

// The variables that name the keys, and those that hold their passwords.
const (
	CosignVariable = "CAASREL_KEY"
	RPMVariable    = "CAASREL_RPM_KEY"
	CosignPassword = "COSIGN_PASSWORD"
	RPMPassword    = "CAASREL_RPM_PASSWORD"
)

// Variable returns the NAME of env://NAME.
func Variable(location string) (name string, ok bool) { return strings.CutPrefix(location, "env://") }

// InKMS reports whether a location names a key in a KMS.
func InKMS(location string) bool {
	_, ok := kms.Parse(location)
	return ok
}

// isKeyText tells a key from the location of one. It must never be printed.
func isKeyText(location string) bool { return strings.Contains(location, "-----") }

// From returns a location with a relative path resolved against dir.
func From(dir, location string) string {
	_, inVariable := Variable(location)
	if location == "" || inVariable || InKMS(location) || isKeyText(location) || filepath.IsAbs(location) {
		return location
	}
	return filepath.Join(dir, location)
}

// read returns a key's bytes. It mends the line ends of a text key, and leaves a binary one as it is.
func read(env []string, location string) ([]byte, error) {
	if isKeyText(location) {
		return nil, problem.Usage("a key was given in place of its location").Hint("put it in a variable, and pass env://NAME")
	}
	// Only Revoked passes a KMS reference, which after a rotation would name the new key and not the stolen one.
	if reference, ok := kms.Parse(location); ok {
		return nil, problem.In(reference.String(), "is in a KMS, and here only a file or env://NAME will do").
			Hint("name the public key that `caasrel keygen --key` or `keygen --rpm-key` exported")
	}
	if name, ok := Variable(location); ok {
		text := process.Getenv(env, name)
		if text == "" {
			return nil, problem.New("the variable %s, which should hold a key, is empty", name).Hint("set it to the key file's content")
		}
		return []byte(textfile.Clean([]byte(text))), nil
	}
	data, err := textfile.ReadRaw(location)
	if text := textfile.Clean(data); strings.Contains(text, "-----BEGIN") {
		data = []byte(text)
	}
	return data, err
}

// IsPublic reports whether a location holds a public key, which cannot sign.
func IsPublic(env []string, location string) bool {
	pem, _ := read(env, location) // Opening the key reports a failure.
	return bytes.Contains(pem, []byte("PUBLIC KEY-----"))
}

// Cosign opens a private key. With a cache, it is decrypted only once it has to sign.
func Cosign(ctx context.Context, env []string, location string, cache *store.Store) (*images.Key, error) {
	if reference, ok := kms.Parse(location); ok {
		key, err := cosignInKMS(ctx, reference)
		if err != nil {
			return nil, err
		}
		// A KMS may let a job read a key and refuse to sign, which must show before anything is published.
		_, err = key.Sign([]byte("caasrel checks that this key signs"))
		return key, err
	}
	pem, err := read(env, location)
	if err != nil {
		return nil, err
	}
	password := process.Getenv(env, CosignPassword)
	if cache == nil {
		return images.LoadKey(location, pem, password)
	}
	return images.OpenKey(cache, location, pem, password)
}

func cosignInKMS(ctx context.Context, reference kms.Reference) (*images.Key, error) {
	signer, err := kms.Open(ctx, reference)
	if err != nil {
		return nil, err
	}
	return images.NewKey(signer)
}

// Public opens a cosign public key, or the public half of a private one.
func Public(ctx context.Context, env []string, location string) (*images.PublicKey, error) {
	if reference, ok := kms.Parse(location); ok {
		key, err := cosignInKMS(ctx, reference)
		if err != nil {
			return nil, err
		}
		return key.PublicKey, nil
	}
	pem, err := read(env, location)
	if err != nil {
		return nil, err
	}
	if !bytes.Contains(pem, []byte("PRIVATE KEY-----")) {
		return images.LoadPublicKey(location, pem)
	}
	private, err := Cosign(ctx, env, location, nil)
	if err != nil {
		return nil, err
	}
	return private.PublicKey, nil
}

// PublicOfSigner opens the public half of a signing key. If that key is absent or its password is unknown, it opens PublicFile.
func PublicOfSigner(ctx context.Context, env []string, location string) (*images.PublicKey, error) {
	key, err := Public(ctx, env, location)
	if public := PublicFile(env, location); err != nil && public != "" {
		return Public(ctx, env, public)
	}
	return key, err
}

// PublicFile returns where a signing key's public half can be read with no password and no KMS,
// or "". For NAME.key that is the NAME.pub that keygen wrote beside it.
func PublicFile(env []string, location string) string {
	if IsPublic(env, location) {
		return location
	}
	stem, isKeyFile := strings.CutSuffix(location, ".key")
	if !isKeyFile || !IsPublic(env, stem+".pub") {
		return ""
	}
	// In a release's folder, that file may have come with the release.
	if _, err := os.Lstat(filepath.Join(filepath.Dir(location), releases.RecordName)); err == nil {
		return ""
	}
	return stem + ".pub"
}

// RPM opens an OpenPGP private key, or makes one of an RSA key in a KMS.
func RPM(ctx context.Context, env []string, location string) (*pgp.Key, error) {
	if reference, ok := kms.Parse(location); ok {
		signer, err := kms.Open(ctx, reference)
		if err != nil {
			return nil, err
		}
		return pgp.FromSigner(reference.String(), signer)
	}
	data, err := read(env, location)
	if err != nil {
		return nil, err
	}
	return pgp.Load(location, data, process.Getenv(env, RPMPassword))
}
