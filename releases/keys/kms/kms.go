// Package kms signs with a key that stays in a key management service, through
// sigstore's providers and plugins.
package kms

import (
	"bytes"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/asn1"
	"fmt"
	"io"
	"math/big"
	"time"

	"github.com/sigstore/sigstore/pkg/signature"
	sigkms "github.com/sigstore/sigstore/pkg/signature/kms"
	"github.com/sigstore/sigstore/pkg/signature/options"

	"github.com/caasrel/caasrel/internal/problem"
)

const (
	// callTimeout bounds one call, with the retries that a provider makes.
	callTimeout = 30 * time.Second
	// grace lets a cancelled plugin be killed before caasrel exits.
	grace      = 200 * time.Millisecond
	minRSABits = 2048
)

// Key is one version of a key in a KMS. It is a signature.Signer.
type Key struct {
	// ctx is kept because sigstore's and OpenPGP's callers pass none.
	ctx       context.Context
	reference Reference
	timeout   time.Duration
	remote    signature.Signer
	public    crypto.PublicKey
	verifier  signature.Verifier
}

// Open reads a key's public half. Ending ctx ends that, and every later call.
func Open(ctx context.Context, reference Reference) (*Key, error) {
	return open(ctx, reference, callTimeout)
}

func open(ctx context.Context, reference Reference, timeout time.Duration) (*Key, error) {
	const action = "read the public key"
	k := &Key{ctx: ctx, reference: reference, timeout: timeout}
	var err error
	// Providers keep this context for their later calls, so it has no deadline.
	k.remote, err = call(k, action, func(context.Context) (signature.Signer, error) {
		return sigkms.Get(ctx, string(reference), crypto.SHA256)
	})
	if err != nil {
		return nil, err
	}
	k.public, err = call(k, action, func(ctx context.Context) (crypto.PublicKey, error) {
		return k.remote.PublicKey(options.WithContext(ctx))
	})
	if err != nil {
		return nil, err
	}
	if kind, usable := describe(k.public); !usable {
		return nil, problem.In(reference.String(), "is %s, which cannot sign a release", kind).
			Hint("make an ECDSA P-256 key for images and records, and an RSA key of %d bits or more for RPMs", minRSABits)
	}
	k.verifier, err = signature.LoadVerifier(k.public, crypto.SHA256)
	return k, err
}

func describe(public crypto.PublicKey) (kind string, usable bool) {
	switch key := public.(type) {
	case *ecdsa.PublicKey:
		return "an ECDSA " + key.Params().Name + " key", key.Curve == elliptic.P256()
	case *rsa.PublicKey:
		return fmt.Sprintf("an RSA key of %d bits", key.N.BitLen()), key.N.BitLen() >= minRSABits
	case ed25519.PublicKey:
		return "an Ed25519 key", false
	}
	return "an unknown kind of key", false
}

// PublicKey returns the key that Open read.
func (k *Key) PublicKey(...signature.PublicKeyOption) (crypto.PublicKey, error) { return k.public, nil }

// SignMessage signs the SHA-256 digest of message, or the digest among the
// options. It returns only a signature that the public key verifies.
func (k *Key) SignMessage(message io.Reader, opts ...signature.SignOption) ([]byte, error) {
	data, err := io.ReadAll(message)
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(data)
	digest := sum[:]
	for _, opt := range opts {
		opt.ApplyDigest(&digest)
	}
	sig, err := call(k, "sign", func(ctx context.Context) ([]byte, error) {
		return k.remote.SignMessage(bytes.NewReader(data),
			options.WithContext(ctx), options.WithDigest(digest), options.WithCryptoSignerOpts(crypto.SHA256))
	})
	if err != nil {
		return nil, err
	}
	if public, ok := k.public.(*rsa.PublicKey); ok {
		sig = rejoin(sig, public.Size())
	}
	if k.verifier.VerifySignature(bytes.NewReader(sig), bytes.NewReader(data), options.WithDigest(digest)) != nil {
		return nil, problem.In(k.reference.String(), "the KMS made a signature that the key's public half does not verify").
			Hint("if the key was just rotated, run the command again; otherwise use a key that signs SHA-256 digests, as PKCS #1 v1.5 if it is RSA")
	}
	return sig, nil
}

// rejoin undoes what the Azure provider does to an RSA signature: it encodes
// the two halves as if they were ECDSA's numbers.
func rejoin(sig []byte, size int) []byte {
	if len(sig) == size {
		return sig
	}
	var halves struct{ First, Second *big.Int }
	half := size / 2
	if _, err := asn1.Unmarshal(sig, &halves); err != nil || max(halves.First.BitLen(), halves.Second.BitLen()) > 8*half {
		return sig
	}
	whole := make([]byte, size)
	halves.First.FillBytes(whole[:half])
	halves.Second.FillBytes(whole[half:])
	return whole
}

// call gives up on work that outlasts the timeout or the key's context. It
// cannot leave that to the providers, since Vault's ignores its context.
func call[T any](k *Key, action string, work func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(k.ctx, k.timeout)
	defer cancel()
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		var o outcome
		defer func() {
			// sigstore follows a nil pointer when an answer is empty.
			if cause := recover(); cause != nil {
				o.err = fmt.Errorf("its answer cannot be read: %v", cause)
			}
			done <- o
		}()
		o.value, o.err = work(ctx)
	}()
	var o outcome
	select {
	case o = <-done:
	case <-ctx.Done():
		select {
		case o = <-done:
		case <-time.After(grace):
			o.err = ctx.Err()
		}
	}
	switch {
	case o.err == nil:
		return o.value, nil
	case k.ctx.Err() != nil:
		return o.value, k.ctx.Err()
	case ctx.Err() != nil:
		return o.value, problem.In(k.reference.String(), "cannot %s: the KMS gave no answer within %s", action, k.timeout).
			Hint("check that it is up and can be reached from here, and run the command again")
	}
	return o.value, k.reference.explain(action, o.err)
}
