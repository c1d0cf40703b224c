package images

// Harbor's "signed images only" withholds every manifest that has no cosign signature, image or not.
// So all that caasrel must read again gets one. Nothing relies on it, since the content is signed inside.

import (
	"context"
	"errors"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
)

// Signer gives a signature to a manifest that is no image. Either field may be nil.
type Signer struct {
	// Key makes the signature.
	Key *Key
	// From may have one to copy, if there is no key.
	From *Store
}

// PutArtifact is Put for what is no image, and signs it unless it has any signature. It fails with
// ErrWithheld if it stays unsigned and the registry will not serve it, so that no tag comes to lead to it.
func (s *Store) PutArtifact(ctx context.Context, name string, a *Artifact, signer Signer) error {
	return s.putWithSignature(ctx, name, a, signer, func(ctx context.Context) error { return s.Put(ctx, name, a) })
}

// SignArtifact writes only the signature, for a later PutArtifact to copy.
func (s *Store) SignArtifact(ctx context.Context, name string, a *Artifact, signer Signer) error {
	signature, err := s.uploadSignature(ctx, name, a.Digest(), signer)
	if signature == nil || err != nil {
		return err
	}
	return s.putAtOnce(ctx, name, SignatureTag(a.Digest()), signature)
}

// putWithSignature calls put, and then sets the tag of the signature, which Harbor refuses before its subject.
func (s *Store) putWithSignature(ctx context.Context, name string, a *Artifact, signer Signer, put func(context.Context) error) error {
	var signature *Artifact
	err := parallel.Do(ctx, put, func(ctx context.Context) (err error) {
		signature, err = s.uploadSignature(ctx, name, a.Digest(), signer)
		return err
	})
	if err != nil {
		return err
	}
	if signature != nil {
		// After a refusal, another job's signature may be there.
		if err := s.putAtOnce(ctx, name, SignatureTag(a.Digest()), signature); !isRefusedTag(err) {
			return err
		}
	}
	err = s.probeManifest(ctx, name, a.Digest())
	if errors.Is(err, ErrWithheld) {
		return problem.New("%s %w, and there is no signature to give it", s.Reference(name, a.Digest()), ErrWithheld).
			Hint("if it serves only what is signed, run `caasrel build --key KEY` into this registry, or lift that policy")
	}
	return err
}

// uploadSignature sends a signature's blobs, and returns its manifest. That is nil if the digest
// has a signature already, or if the signer has none.
func (s *Store) uploadSignature(ctx context.Context, name, digest string, signer Signer) (*Artifact, error) {
	if signer == (Signer{}) {
		return nil, nil
	}
	if signed, err := s.HasTag(ctx, name, SignatureTag(digest)); signed || err != nil {
		return nil, err
	}
	layers, err := signer.layers(ctx, s, name, digest)
	if len(layers) == 0 || err != nil {
		return nil, err
	}
	signature, err := signatureImage(layers)
	if err == nil {
		err = s.putBlobs(ctx, name, signature)
	}
	if errors.Is(err, ErrMissing) || errors.Is(err, oci.ErrDamaged) {
		return nil, nil // The one to copy is lost, which matters only to a registry that needs it.
	}
	return signature, err
}

func (signer Signer) layers(ctx context.Context, to *Store, name, digest string) ([]Blob, error) {
	if signer.Key == nil {
		return signer.From.attached(ctx, name, digest, signatureSuffix)
	}
	layer, err := signatureLayer(to.Repository(name), digest, signer.Key)
	return []Blob{layer}, err
}
