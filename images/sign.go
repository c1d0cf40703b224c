package images

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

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

// ErrImmutable is in the chain of an error about a signature that cannot be added to another key's.
var ErrImmutable = errors.New("holds another key's signature, and this key's cannot be added")

// SignatureTag returns the tag of a digest's signatures.
func SignatureTag(digest string) string { return strings.Replace(digest, ":", "-", 1) + ".sig" }

// attached returns the layers under a signature or attestation tag.
func (s *Store) attached(ctx context.Context, name, tag string) ([]Blob, error) {
	a, err := s.load(ctx, name, tag, loadOptions{})
	if errors.Is(err, ErrMissing) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return a.Layers, nil
}

// attach writes a tag with the layers that it had and new ones, in one step.
func (s *Store) attach(ctx context.Context, name, tag string, had, added []Blob) error {
	if len(added) == 0 {
		return nil
	}
	// A registry refuses a manifest that names a blob which a clean-up has taken.
	kept, err := s.withoutLost(ctx, name, had)
	if err != nil {
		return err
	}
	layers := slices.Concat(kept, added)
	config := v1.ConfigFile{RootFS: v1.RootFS{Type: "layers"}}
	for _, l := range layers {
		config.RootFS.DiffIDs = append(config.RootFS.DiffIDs, l.Digest)
	}
	raw, err := json.Marshal(config)
	if err != nil {
		return err
	}
	a, err := oci.NewImage(raw, layers, nil)
	if err != nil {
		return err
	}
	if err := s.putBlobs(ctx, name, &Artifact{Config: a.Config, Layers: added}); err != nil {
		return err
	}
	err = s.putManifest(ctx, name, tag, a)
	if isRefusedTag(err) && len(had) > 0 {
		return problem.New("%s %w: %w", s.Reference(name, tag), ErrImmutable, err).
			Hint("if the registry's tags are immutable, sign with the first key, or have that tag deleted")
	}
	return err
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
// signature back. Other keys' signatures stay.
func (s *Store) Sign(ctx context.Context, name, digest string, key *Key) error {
	had, err := s.attached(ctx, name, SignatureTag(digest))
	if err != nil {
		return err
	}
	if done, err := signedBy(ctx, had, digest, key.PublicKey); done || err != nil {
		return err
	}
	message, err := json.Marshal(payload.SimpleContainerImage{Critical: payload.Critical{
		Identity: payload.Identity{DockerReference: s.Repository(name)},
		Image:    payload.Image{DockerManifestDigest: digest},
		Type:     payload.CosignSignatureType,
	}})
	if err != nil {
		return err
	}
	sig, err := key.Sign(message)
	if err != nil {
		return err
	}
	layer := oci.InMemory(cosigntypes.SimpleSigningMediaType, message)
	layer.Annotations = map[string]string{static.SignatureAnnotationKey: sig}
	if err := s.attach(ctx, name, SignatureTag(digest), had, []Blob{layer}); err != nil {
		return err
	}
	return s.VerifySignature(ctx, name, digest, key.PublicKey)
}

// VerifySignature fails unless one of the keys has signed the digest.
func (s *Store) VerifySignature(ctx context.Context, name, digest string, keys ...*PublicKey) error {
	layers, err := s.attached(ctx, name, SignatureTag(digest))
	if err != nil {
		return err
	}
	for _, key := range keys {
		if ok, err := signedBy(ctx, layers, digest, key); ok || err != nil {
			return err
		}
	}
	return problem.New("%s %w", s.Reference(name, digest), ErrUnsigned).Hint("check the key; running the build again signs what is unsigned")
}
