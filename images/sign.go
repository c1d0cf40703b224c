package images

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/sigstore/cosign/v2/pkg/oci/static"
	cosigntypes "github.com/sigstore/cosign/v2/pkg/types"
	"github.com/sigstore/sigstore/pkg/signature/payload"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/problem"
)

// Signatures have cosign's classic form, an image under a tag made from the
// digest. It is the only one that cosign, skopeo and podman all read, and it
// needs no referrers API.

// ErrUnsigned is in the chain of an error about a digest that no trusted key has signed.
var ErrUnsigned = errors.New("has no signature by this key")

// SignatureTag returns the tag of a digest's signatures.
func SignatureTag(digest string) string { return fallbackTag(digest) + signatureSuffix }

// attached returns the layers of a digest's signatures or attestations.
func (s *Store) attached(ctx context.Context, name, digest, suffix string) ([]Blob, error) {
	found, err := sharedTag{s, name, digest, suffix}.read(ctx)
	return found.entries, err
}

// signatureImage holds signatures as cosign does. skopeo and podman read its configuration when they add one.
func signatureImage(layers []Blob) (*Artifact, error) {
	config := v1.ConfigFile{RootFS: v1.RootFS{Type: "layers"}}
	for _, l := range layers {
		config.RootFS.DiffIDs = append(config.RootFS.DiffIDs, l.Digest)
	}
	raw, err := json.Marshal(config)
	if err != nil {
		return nil, err
	}
	return oci.NewImage(raw, layers, nil)
}

func signatureLayer(repository, digest string, key *Key) (Blob, error) {
	message, err := json.Marshal(payload.SimpleContainerImage{Critical: payload.Critical{
		Identity: payload.Identity{DockerReference: repository},
		Image:    payload.Image{DockerManifestDigest: digest},
		Type:     payload.CosignSignatureType,
	}})
	if err != nil {
		return Blob{}, err
	}
	sig, err := key.Sign(message)
	layer := oci.InMemory(cosigntypes.SimpleSigningMediaType, message)
	layer.Annotations = map[string]string{static.SignatureAnnotationKey: sig}
	return layer, err
}

// anyLayer reports whether the content of one of the layers passes a test.
func anyLayer(ctx context.Context, layers []Blob, test func(Blob, []byte) bool) (bool, error) {
	for _, l := range slices.Backward(layers) {
		data, err := l.Bytes(ctx)
		if errors.Is(err, ErrMissing) || errors.Is(err, oci.ErrDamaged) {
			continue
		}
		if err != nil {
			return false, err
		}
		if test(l, data) {
			return true, nil
		}
	}
	return false, nil
}

func signedBy(ctx context.Context, layers []Blob, digest string, key *PublicKey) (bool, error) {
	return anyLayer(ctx, layers, func(l Blob, message []byte) bool {
		var signed payload.SimpleContainerImage
		if err := json.Unmarshal(message, &signed); err != nil {
			return false
		}
		return signed.Critical.Image.DockerManifestDigest == digest && key.Signed(message, l.Annotations[static.SignatureAnnotationKey])
	})
}

// Sign makes sure that key has signed a digest, and proves it by reading the
// signature back. Other keys' signatures stay, even those that are being written now.
func (s *Store) Sign(ctx context.Context, name, digest string, key *Key) error {
	tag := sharedTag{s, name, digest, signatureSuffix}
	had, err := tag.read(ctx)
	if err != nil {
		return err
	}
	if done, err := signedBy(ctx, had.entries, digest, key.PublicKey); done || err != nil {
		return err
	}
	added, err := tag.unlisted(ctx, had)
	if err != nil {
		return err
	}
	signed, err := signedBy(ctx, added, digest, key.PublicKey)
	if err != nil {
		return err
	}
	if !signed {
		layer, err := signatureLayer(s.Repository(name), digest, key)
		if err != nil {
			return err
		}
		added = append(added, layer)
	}
	layers, err := tag.add(ctx, had, list{entries: added}, Signer{})
	if err != nil {
		return err
	}
	return s.verifyAmong(ctx, layers, name, digest, key.PublicKey)
}

// VerifySignature fails unless one of the keys has signed the digest.
func (s *Store) VerifySignature(ctx context.Context, name, digest string, keys ...*PublicKey) error {
	layers, err := s.attached(ctx, name, digest, signatureSuffix)
	if err != nil {
		return err
	}
	return s.verifyAmong(ctx, layers, name, digest, keys...)
}

func (s *Store) verifyAmong(ctx context.Context, layers []Blob, name, digest string, keys ...*PublicKey) error {
	for _, key := range keys {
		if ok, err := signedBy(ctx, layers, digest, key); ok || err != nil {
			return err
		}
	}
	return problem.New("%s %w", s.Reference(name, digest), ErrUnsigned).Hint("check the key; running the build again signs what is unsigned")
}
