package images

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	protodsse "github.com/sigstore/protobuf-specs/gen/pb-go/dsse"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/caasrel/caasrel/images/oci"
)

const (
	// bundleFamily starts the media type of every version of a Sigstore bundle.
	bundleFamily    = "application/vnd.dev.sigstore.bundle"
	bundleMediaType = bundleFamily + ".v0.3+json"
	emptyMediaType  = "application/vnd.oci.empty.v1+json"
)

// BlobBundle returns what `cosign verify-blob --bundle` reads, given this key's signature of message in base64.
func BlobBundle(k *PublicKey, message []byte, sig string) ([]byte, error) {
	raw, err := base64.StdEncoding.DecodeString(strings.TrimSpace(sig))
	if err != nil {
		return nil, err
	}
	digest := sha256.Sum256(message)
	bundle := k.emptyBundle()
	bundle.Content = &protobundle.Bundle_MessageSignature{MessageSignature: &protocommon.MessageSignature{
		MessageDigest: &protocommon.HashOutput{Algorithm: protocommon.HashAlgorithm_SHA2_256, Digest: digest[:]},
		Signature:     raw,
	}}
	return encodeBundle(bundle)
}

// emptyBundle names the key as cosign does, by the digest of its DER form.
func (k *PublicKey) emptyBundle() *protobundle.Bundle {
	block, _ := pem.Decode(k.PEM)
	digest := sha256.Sum256(block.Bytes)
	identifier := &protocommon.PublicKeyIdentifier{Hint: base64.StdEncoding.EncodeToString(digest[:])}
	return &protobundle.Bundle{
		MediaType:            bundleMediaType,
		VerificationMaterial: &protobundle.VerificationMaterial{Content: &protobundle.VerificationMaterial_PublicKey{PublicKey: identifier}},
	}
}

// encodeBundle takes out the spaces that protojson varies from one build of a program to the next.
func encodeBundle(bundle *protobundle.Bundle) ([]byte, error) {
	loose, err := protojson.Marshal(bundle)
	if err != nil {
		return nil, err
	}
	var compact bytes.Buffer
	err = json.Compact(&compact, loose)
	return compact.Bytes(), err
}

// bundleArtifact returns the referrer of subject that holds one of key's DSSE envelopes.
func bundleArtifact(subject *Artifact, predicateType string, envelope []byte, key *PublicKey) (*Artifact, error) {
	content := &protodsse.Envelope{}
	if err := protojson.Unmarshal(envelope, content); err != nil {
		return nil, err
	}
	bundle := key.emptyBundle()
	bundle.Content = &protobundle.Bundle_DsseEnvelope{DsseEnvelope: content}
	data, err := encodeBundle(bundle)
	if err != nil {
		return nil, err
	}
	layer := oci.InMemory(bundleMediaType, data)
	config := oci.InMemory(emptyMediaType, []byte("{}"))
	raw, err := json.Marshal(v1.Manifest{
		SchemaVersion: 2,
		MediaType:     types.OCIManifestSchema1,
		ArtifactType:  bundleMediaType,
		Config:        config.Descriptor,
		Layers:        []v1.Descriptor{layer.Descriptor},
		Subject:       new(subject.Descriptor()),
		Annotations:   map[string]string{"dev.sigstore.bundle.content": "dsse-envelope", "dev.sigstore.bundle.predicateType": predicateType},
	})
	return &Artifact{MediaType: types.OCIManifestSchema1, Manifest: raw, Config: config, Layers: []Blob{layer}}, err
}

// envelopeIn returns a bundle's DSSE envelope, or nil if it has none.
func envelopeIn(bundle []byte) []byte {
	var content struct {
		Envelope json.RawMessage `json:"dsseEnvelope"`
	}
	_ = json.Unmarshal(bundle, &content) // A damaged bundle counts as one with no envelope.
	return content.Envelope
}
